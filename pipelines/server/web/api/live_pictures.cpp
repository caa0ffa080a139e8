#include "pipelines/server/web/api/live_pictures.h"

#include "pipelines/server/support/names.h"
#include "pipelines/server/web/api/json.h"
#include "pipelines/server/web/http/query.h"

namespace onnxinfer::server {
namespace {

constexpr std::string_view kCamerasRoute = "/api/cameras/";
constexpr std::string_view kSnapshotFile = "/snapshot.jpg";
/// Clients and libsoup resolve these two names away, escaped or not, and leave these paths.
const std::map<std::string, std::string> kNamesOfResolvedPaths{{"/api/cameras/snapshot.jpg", "."},
                                                               {"/api/snapshot.jpg", ".."}};
/// Watchers who are out of step would otherwise have every frame encoded between them.
constexpr std::chrono::milliseconds kShortestPrintInterval(80);

int longestSideIn(const Query &query)
{
    const std::map<std::string, int> sides{{"small", 640}, {"medium", 1280}, {"large", 1920}};
    const auto side = sides.find(query.one("size").value_or("large"));
    if (side == sides.end())
        refuse(SOUP_STATUS_BAD_REQUEST, "size: expected small, medium or large");
    return side->second;
}

ApiJson describeObject(const vision::Object &object, const vision::Affine &toFractions)
{
    const vision::Box box = clip(toFractions(boundsOf(object)), {0, 0, 1, 1});
    ApiJson json{{"label", object.kind.label.empty() ? std::to_string(object.kind.classId)
                                                     : object.kind.label},
                 {"score", briefly(object.kind.score)},
                 {"box", {briefly(box.x), briefly(box.y), briefly(box.w), briefly(box.h)}}};
    if (object.trackId)
        json["track_id"] = *object.trackId;
    if (object.tentative)
        json["tentative"] = true;
    if (object.findings.text)
        json["text"] = *object.findings.text;
    for (const vision::Classification &found : object.findings.classes)
        json["classes"].push_back(found.label);
    return json;
}

ApiJson describeScene(const Scene &scene, const std::string &id)
{
    const CameraResults &line = *scene.results;
    const vision::Affine toFractions =
        fromUprightFractions(scene.picture.orientation(), line.frame.width, line.frame.height)
            .inverse();
    ApiJson json{{"id", id},
                 {"time", line.frame.time},
                 {"tracked", line.results.liveTracks.has_value()},
                 {"objects", ApiJson::array()}};
    for (const vision::Object &object : line.results.objects)
        json["objects"].push_back(describeObject(object, toFractions));
    for (const vision::Classification &found : line.results.findings.classes)
        json["classes"].push_back(found.label);
    return json;
}

} // namespace

std::string LivePictures::snapshotPathOf(const std::string &camera)
{
    return fmt::format("{}{}{}", kCamerasRoute, asPathSegment(camera), kSnapshotFile);
}

bool LivePictures::isSnapshotPath(const std::string &path)
{
    return kNamesOfResolvedPaths.contains(path) ||
           (path.starts_with(kCamerasRoute) && path.ends_with(kSnapshotFile));
}

Work LivePictures::snapshot(const Request &request)
{
    const std::string &path = request.path;
    const auto resolved = kNamesOfResolvedPaths.find(path);
    const std::string camera =
        resolved != kNamesOfResolvedPaths.end()
            ? resolved->second
            : unescapedText(path.substr(kCamerasRoute.size(),
                                        path.size() - kCamerasRoute.size() - kSnapshotFile.size()));
    const int side = longestSideIn(Query(request.query, {"size"}));
    return {Lane::Pictures, [this, camera, side] {
                return Response{.type = "image/jpeg", .body = encodingOf(camera, side).jpeg};
            }};
}

Work LivePictures::frame(const Request &request)
{
    const Query query(request.query, {"camera", "size", "unless"});
    const auto camera = query.one("camera");
    if (!camera)
        refuse(SOUP_STATUS_BAD_REQUEST, "camera: it is needed");
    return {Lane::Pictures,
            [this, camera = *camera, side = longestSideIn(query), known = query.one("unless")] {
                Encoding encoding = encodingOf(camera, side);
                if (encoding.id == known)
                    return Response{.status = SOUP_STATUS_NO_CONTENT};
                const StringPtr jpeg(g_base64_encode(
                    reinterpret_cast<const guchar *>(encoding.jpeg.data()), encoding.jpeg.size()));
                // Base64 needs no escaping, and the serialiser would look at each byte.
                encoding.facts.pop_back();
                return Response{
                    .body = fmt::format("{},\"jpeg\":\"{}\"}}\n", encoding.facts, jpeg.get())};
            }};
}

LivePictures::Encoding LivePictures::encodingOf(const std::string &camera, int longestSide)
{
    const std::shared_ptr<CameraView> view = board_.find(camera);
    if (!view)
        refuse(SOUP_STATUS_NOT_FOUND, "there is no camera '{:.200}'; /api/cameras lists them",
               camera);
    const std::shared_ptr<const Scene> scene = view->scene();
    if (!scene) {
        throw HttpError(SOUP_STATUS_SERVICE_UNAVAILABLE, fmt::format("camera '{}' is down", camera),
                        {{"Retry-After", "2"}});
    }

    const std::scoped_lock lock(mutex_);
    std::erase_if(encodings_, [](const auto &entry) { return entry.second.view.expired(); });
    Encoding &encoding = encodings_[{camera, longestSide}];
    const Clock::time_point now = Clock::now();
    // A camera that has since become redacted has another view.
    if (encoding.view.lock() == view &&
        (encoding.scene.lock() == scene || now - encoding.made < kShortestPrintInterval))
        return encoding;
    const CameraResults &line = *scene->results;
    const std::string id =
        fmt::format("{}-{}-{}", line.run, line.frame.number.value_or(0), longestSide);
    encoding = {view,
                scene,
                now,
                id,
                scene->picture.toJpeg(longestSide),
                toText(describeScene(*scene, id))};
    return encoding;
}

} // namespace onnxinfer::server
