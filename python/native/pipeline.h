// A source, our elements and an outlet, playing. Nothing here touches Python.
#pragma once

#include "engine/settings/settings.h"
#include "python/native/outlet.h"
#include "python/native/source.h"

namespace onnxinfer::python {

struct PipelineRequest {
    std::string uri;
    /// What messages call the source.
    std::string name;
    /// Nothing leaves it to the source.
    std::optional<bool> isLive;
    /// Ours, in the order that frames pass them.
    std::vector<std::string> elements;
    Settings settings;
};

/// Safe to use from any thread.
class Pipeline {
public:
    /// Loads the model and starts to play. Throws if either fails at once.
    explicit Pipeline(const PipelineRequest &request);
    ~Pipeline();

    Mailbox::Item take(std::chrono::milliseconds patience) { return mailbox_.take(patience); }
    /// Ends the threads, and frees the model and the source.
    void close();

private:
    static GstBusSyncReply onMessage(GstBus *bus, GstMessage *message, void *self) noexcept;

    void report(GstMessage *message);
    void expectLive();
    void play();
    void stop();

    const std::string name_;
    Mailbox mailbox_;

    std::mutex missingMutex_; // Guards missingPlugin_.
    std::optional<std::string> missingPlugin_;

    std::mutex closing_; // Guards what follows against a second close(), which empties it.
    gst::ObjectPtr<GstElement> pipeline_;
    std::optional<Outlet> outlet_;
    std::optional<Source> source_;
};

} // namespace onnxinfer::python
