#include "pipelines/server/camera/chain.h"

#include "gst/core/sound.h"

namespace onnxinfer::server {
namespace {

Handle<GstStructure, gst_structure_free> statsOf(GstElement *infer)
{
    GstStructure *fields = nullptr;
    g_object_get(infer, "stats", &fields, nullptr);
    return Handle<GstStructure, gst_structure_free>(fields);
}

ModelStats readStats(const std::string &name, const GstStructure *fields)
{
    ModelStats stats{name};
    if (!fields)
        return stats;
    const auto text = [&](const char *field) {
        const char *value = gst_structure_get_string(fields, field);
        return value ? value : "";
    };
    const auto count = [&](const char *field) {
        guint64 value = 0;
        gst_structure_get_uint64(fields, field, &value);
        return value;
    };
    stats.device = text("device");
    stats.hardware = text("hardware");
    stats.inferred = count("inferred");
    stats.skipped = count("skipped");
    stats.late = count("late");
    stats.lateCrops = count("late-crops");
    stats.batched = count("batched");
    stats.fallbacks = count("fallbacks");
    stats.repeated = count("repeated");
    gst_structure_get_double(fields, "computed", &stats.computed);
    gst_structure_get_double(fields, "computed-share", &stats.computedShare);
    gst_structure_get_double(fields, "latency-p50-ms", &stats.latencyP50Ms);
    gst_structure_get_double(fields, "latency-p90-ms", &stats.latencyP90Ms);
    gst_structure_get_double(fields, "latency-p99-ms", &stats.latencyP99Ms);
    return stats;
}

} // namespace

GstElement *Chain::add(Pipeline &pipeline, Stage stage)
{
    GstElement *element = pipeline.append(stage.element.c_str());
    applySettings(stage.settings, element);
    stages_.emplace_back(element, std::move(stage));
    return element;
}

void Chain::adjust(std::vector<Stage> wanted)
{
    for (size_t i = 0; i < stages_.size(); ++i) {
        auto &[element, stage] = stages_[i];
        resetSettings(stage.settingsDroppedBy(wanted.at(i)), element);
        applySettings(wanted[i].settingsBeyond(stage), element);
        stage = std::move(wanted[i]);
    }
}

Stage Chain::stageOf(GstMessage *message) const
{
    for (const auto &[element, stage] : stages_) {
        if (GST_MESSAGE_SRC(message) == GST_OBJECT(element))
            return stage;
    }
    return {};
}

std::vector<ModelStats> Chain::stats() const
{
    std::vector<ModelStats> all;
    for (const auto &[element, stage] : stages_) {
        if (stage.element == "onnxinfer")
            all.push_back(readStats(stage.model, statsOf(element).get()));
    }
    return all;
}

std::vector<FileStamp> Chain::files() const
{
    std::vector<FileStamp> all;
    for (const auto &[element, stage] : stages_) {
        const auto fields = stage.element == "onnxinfer" ? statsOf(element) : nullptr;
        const GValue *paths = fields ? gst_structure_get_value(fields.get(), "files") : nullptr;
        for (unsigned i = 0; paths && i < gst_value_array_get_size(paths); ++i)
            all.emplace_back(g_value_get_string(gst_value_array_get_value(paths, i)));
    }
    return all;
}

std::set<std::string> Chain::modelsOfSound() const
{
    std::set<std::string> names;
    for (const auto &[element, stage] : stages_) {
        // Where it may take either, video comes first.
        if (stage.element == "tensorconvert" &&
            gst::isSound(CapsPtr(gst_pad_query_caps(sinkPadOf(element).get(), nullptr)).get()))
            names.insert(stage.model);
    }
    return names;
}

} // namespace onnxinfer::server
