// The threads that encode pictures and read the disk for HTTP.
#pragma once

#include "pipelines/server/support/glib.h"
#include "pipelines/server/web/http/messages.h"

#include <array>

namespace onnxinfer::server {

/// For the main thread. Threads exist only while there is work.
class Workers {
public:
    Workers();

    /// Calls `work` on the lane, and afterwards `then` from the main loop.
    void run(Lane lane, std::function<void()> work, std::function<void()> then);

private:
    static void finish(GThreadPool *pool) { g_thread_pool_free(pool, FALSE, TRUE); }

    /// In the order of Lane.
    std::array<Handle<GThreadPool, finish>, 2> pools_;
};

} // namespace onnxinfer::server
