// What each path of HTTP gives. docs/page.md describes them.
#pragma once

#include "pipelines/server/output/metrics.h"
#include "pipelines/server/web/access.h"
#include "pipelines/server/web/api/live_pictures.h"

namespace onnxinfer::server {

/// For the main thread, so that an answer to /healthz also shows its loop to be alive.
class Routes {
public:
    /// `archive` is null without recordings.
    Routes(const ServerConfig &config, const Board &board, Archive *archive,
           std::function<Status()> status);

    bool servesPage() const { return !access_.isClosed(); }
    /// The Routes must outlive any work that it returns.
    Answer answer(const Request &request);

private:
    Response monitoring(const Request &request) const;
    Answer route(const Request &request);
    Archive &archive() const;

    Access access_;
    const Board &board_;
    Archive *const archive_;
    const std::function<Status()> status_;
    LivePictures pictures_;
};

} // namespace onnxinfer::server
