// Keeps what the broker retains in line with the board.
#pragma once

#include "pipelines/server/mqtt/headcounts.h"
#include "pipelines/server/mqtt/retained_camera.h"

#include <atomic>

namespace onnxinfer::server::mqtt {

/// For the thread of the connections, which it must outlive.
class BoardMirror {
public:
    BoardMirror(const MqttConfig &config, const Board &board) : config_(config), board_(board) {}

    /// These two are for any thread.
    void observe(const CameraResults &results);
    /// From now on, a camera that is not on the board has left the configuration.
    void trustBoard() { isBoardFilled_ = true; }

    /// Before each connection.
    void startOver();
    void receive(std::string_view topic, std::string_view payload, bool wasRetained);
    /// Call it often.
    void update(Connection &connection);
    /// Says that every camera is offline. Call it until it returns true.
    bool signOff(Connection &connection);

private:
    /// Returns whether the broker has had its chance to tell who owns what.
    bool subscribe(Connection &connection);
    RetainedCamera &cameraNamed(const std::string &name);
    /// Each returns false if there was no room for all.
    bool showStatuses(Connection &connection, const Board::Views &views, bool isStopping);
    bool showEntities(Connection &connection, const Board::Views &views);
    bool clearDeparted(Connection &connection, const Board::Views &views);
    bool showSnapshot(Connection &connection, const Board::Views &views);

    const MqttConfig &config_;
    const Board &board_;
    Headcounts headcounts_;
    std::atomic<bool> isBoardFilled_ = false;
    /// Also those of other servers, and those that have left.
    std::map<std::string, RetainedCamera> cameras_;
    bool isSubscribed_ = false;
    Clock::time_point nextLook_;
    Clock::time_point nextSnapshot_;
};

} // namespace onnxinfer::server::mqtt
