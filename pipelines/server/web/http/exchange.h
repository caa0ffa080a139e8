// The making and sending of a response that takes work.
#pragma once

#include "pipelines/server/web/http/workers.h"

#include <memory>

namespace onnxinfer::server {

/// Of a long body, it sets only the length.
void respond(SoupServerMessage *message, Response response);

/// For the main thread. It holds one piece of a long body at a time.
class Exchange : public std::enable_shared_from_this<Exchange> {
public:
    /// Pauses `message`. `onEnd` is called once that is sent, or its client has left.
    Exchange(SoupServerMessage *message, Work work, bool isForApi, Workers &workers,
             std::function<void()> onEnd);
    ~Exchange();
    Exchange(const Exchange &) = delete;
    Exchange &operator=(const Exchange &) = delete;

    /// Call one of these two, once.
    void begin();
    void turnAway();

    bool isOver() const { return isOver_; }
    /// Whether it waits for a worker, and not for the client.
    bool isWorking() const { return isWorking_; }
    uint64_t bytesWritten() const { return bytesWritten_; }

private:
    /// `use` gets what `make` returns, unless the exchange is over by then.
    template <typename Make, typename Use>
    void delegate(Lane lane, Make make, Use use);
    void send(Response response);
    void sendNextPiece();
    void end();

    const ObjectPtr<SoupServerMessage> message_;
    Work work_;
    const bool isForApi_;
    Workers &workers_;
    const std::function<void()> onEnd_;
    /// What is still to be read.
    LongBody rest_;
    uint64_t bytesWritten_ = 0;
    bool isWorking_ = false;
    bool isOver_ = false;
};

} // namespace onnxinfer::server
