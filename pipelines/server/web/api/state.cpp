#include "pipelines/server/web/api/state.h"

#include "pipelines/server/web/api/json.h"
#include "pipelines/server/web/api/live_pictures.h"
#include "pipelines/server/web/http/query.h"

namespace onnxinfer::server {
namespace {

ApiJson describeRule(const vision::Rule &rule)
{
    constexpr const char *kKinds[] = {"line", "zone", "mask"};
    ApiJson json{{"name", rule.name},
                 {"kind", kKinds[size_t(rule.kind)]},
                 {"points", ApiJson::array()},
                 {"labels", rule.labels},
                 {"anchor", rule.anchor == vision::Rule::Anchor::Bottom ? "bottom" : "centre"}};
    for (const vision::Point point : rule.points)
        json["points"].push_back(toJson(point));
    if (rule.loiterMs)
        json["loiter_ms"] = *rule.loiterMs;
    if (rule.crowd)
        json["crowd"] = *rule.crowd;
    return json;
}

ApiJson describeCamera(const CameraView &view)
{
    ApiJson rules = ApiJson::array();
    ApiJson counts = ApiJson::object();
    for (const vision::RuleCounts &each : view.rules()) {
        const vision::Rule &rule = *each.rule;
        rules.push_back(describeRule(rule));
        if (rule.kind == vision::Rule::Kind::Line)
            counts[rule.name] = {{"forward", each.forward}, {"backward", each.backward}};
        else if (rule.kind == vision::Rule::Kind::Zone)
            counts[rule.name] = {{"inside", each.inside}, {"entered", each.entered}};
    }
    return {{"name", view.name},           {"state", view.isUp() ? "online" : "offline"},
            {"redacted", view.isRedacted}, {"snapshot", LivePictures::snapshotPathOf(view.name)},
            {"rules", std::move(rules)},   {"counts", std::move(counts)}};
}

ApiJson healthOf(const CameraStatus &camera)
{
    ApiJson models = ApiJson::array();
    for (const ModelStats &model : camera.models) {
        models.push_back({{"name", model.name},
                          {"device", model.device},
                          {"hardware", model.hardware},
                          {"inferred", model.inferred},
                          {"late", model.late},
                          {"fallbacks", model.fallbacks},
                          {"latency_ms", briefly(model.latencyP50Ms)}});
    }
    return {{"name", camera.name},
            {"state", camera.isUp ? "online" : "offline"},
            {"frames", camera.frames},
            {"dropped_frames", camera.dropped},
            {"lost_packets", camera.lostPackets},
            {"reconnects", camera.reconnects},
            {"models", std::move(models)}};
}

} // namespace

Response describeCameras(const Request &request, const Board &board)
{
    Query::expectNone(request.query);
    ApiJson cameras = ApiJson::array();
    for (const auto &[name, view] : board.views())
        cameras.push_back(describeCamera(*view));
    return responseWith({{"cameras", std::move(cameras)}});
}

Response describeHealth(const Request &request, const Status &status)
{
    Query::expectNone(request.query);
    const JournalStats &journal = status.journal;
    ApiJson json{{"status", status.isStopping ? "stopping" : "ok"},
                 {"version", ONNXINFER_VERSION},
                 {"events", journal.events},
                 {"reloads", status.reloads},
                 {"refused_reloads", status.refusedReloads},
                 {"cameras", ApiJson::array()},
                 {"outputs", ApiJson::array()}};
    for (const CameraStatus &camera : status.cameras)
        json["cameras"].push_back(healthOf(camera));
    for (const OutputStatus &output : status.outputs) {
        json["outputs"].push_back({{"name", output.name},
                                   {"delivered", output.delivered},
                                   {"dropped", output.dropped},
                                   {"pending", output.pending}});
    }
    if (status.isBrokerUp)
        json["mqtt"] = *status.isBrokerUp ? "online" : "offline";
    if (journal.storedBytes) {
        json["recordings"] = {{"bytes", *journal.storedBytes},
                              {"most_bytes", journal.mostBytes},
                              {"lost_events", journal.lostEvents},
                              {"lost_snapshots", journal.lostSnapshots},
                              {"lost_clips", journal.lostClips}};
    }
    return responseWith(json);
}

} // namespace onnxinfer::server
