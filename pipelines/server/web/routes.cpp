#include "pipelines/server/web/routes.h"

#include "pipelines/server/web/api/history.h"
#include "pipelines/server/web/api/state.h"
#include "pipelines/server/web/page_files.h"

namespace onnxinfer::server {
namespace {

bool onlyReads(const Request &request)
{
    return request.method == "GET" || request.method == "HEAD";
}

Response wrongMethod()
{
    return {.status = SOUP_STATUS_METHOD_NOT_ALLOWED,
            .type = "text/plain",
            .body = "Use GET\n",
            .headers = {{"Allow", "GET, HEAD"}}};
}

} // namespace

Routes::Routes(const ServerConfig &config, const Board &board, Archive *archive,
               std::function<Status()> status)
    : access_(config), board_(board), archive_(archive), status_(std::move(status)),
      pictures_(board)
{
}

Answer Routes::answer(const Request &request)
{
    if (request.path == "/metrics" || request.path == "/healthz")
        return onlyReads(request) ? monitoring(request) : wrongMethod();
    access_.check(request);
    return onlyReads(request) ? route(request) : wrongMethod();
}

Response Routes::monitoring(const Request &request) const
{
    const Status status = status_();
    if (request.path == "/metrics")
        return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = toMetrics(status)};
    return {.status = status.isStopping ? SOUP_STATUS_SERVICE_UNAVAILABLE : SOUP_STATUS_OK,
            .body = toHealth(status)};
}

Answer Routes::route(const Request &request)
{
    const std::string &path = request.path;
    if (path == "/api/cameras")
        return describeCameras(request, board_);
    if (path == "/api/health")
        return describeHealth(request, status_());
    if (path == "/api/frame")
        return pictures_.frame(request);
    if (LivePictures::isSnapshotPath(path))
        return pictures_.snapshot(request);
    if (path == "/api/events")
        return listEvents(request, archive());
    if (path == "/api/counts")
        return listCounts(request, archive());
    if (path == "/api/counts.csv")
        return listCountsAsCsv(request, archive());
    if (path == "/api/filters")
        return listFilters(request, archive());
    if (path.starts_with(kMediaRoute))
        return sendMedia(request, archive());
    if (path == "/" || path.starts_with(kPageFilesRoute)) {
        if (auto file = pageFile(path == "/" ? "index.html" : path.substr(kPageFilesRoute.size())))
            return std::move(*file);
    }
    refuse(SOUP_STATUS_NOT_FOUND,
           "there is no such path; try /, /api/events, /api/counts, /api/cameras, /metrics or "
           "/healthz");
}

Archive &Routes::archive() const
{
    if (!archive_) {
        refuse(SOUP_STATUS_NOT_FOUND,
               "nothing is stored; set recordings=FOLDER in [server], and restart the server");
    }
    return *archive_;
}

} // namespace onnxinfer::server
