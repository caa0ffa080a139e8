#include "tests/elements/gpu/support.h"

#include "tests/support/model_builder.h"

namespace onnxinfer::gst {
namespace {

test::ModelBuilder convolution(int64_t side)
{
    test::ModelBuilder model;
    model.input("image", {DataType::Float32, {1, 3, side, side}})
        .constant("unit", Tensor::of<float>({3, 3, 1, 1}, {1, 0, 0, 0, 1, 0, 0, 0, 1}))
        .node("Conv", {"image", "unit"}, {"same"});
    return model;
}

} // namespace

std::string GpuModels::convolvedColours(int64_t side, const std::string &name) const
{
    return quoted(convolution(side)
                      .node("GlobalAveragePool", {"same"}, {"means"})
                      .node("Flatten", {"means"}, {"logits"})
                      .output("logits", {DataType::Float32, {1, 3}})
                      .save(folder_.path() / (name + ".onnx")));
}

std::string GpuModels::convolvedEcho() const
{
    return quoted(convolution(16)
                      .output("same", {DataType::Float32, {1, 3, 16, 16}})
                      .save(folder_.path() / "echo.onnx"));
}

std::string GpuModels::preciseColours() const
{
    return quoted(test::ModelBuilder()
                      .input("image", {DataType::Float64, {1, 3, 8, 8}})
                      .node("GlobalAveragePool", {"image"}, {"means"})
                      .node("Flatten", {"means"}, {"logits"})
                      .output("logits", {DataType::Float64, {1, 3}})
                      .save(folder_.path() / "precise.onnx"));
}

std::string GpuModels::turnedBox() const
{
    // For each of 21 cells: the centre, the size, one score and the angle.
    constexpr std::array first{16.f, 16.f, 14.f, 8.f, 0.9f, 0.4f};
    const Tensor rows({DataType::Float32, {1, 6, 21}});
    for (size_t row = 0; row < first.size(); ++row)
        rows.values<float>()[row * 21] = first[row];
    return quoted(test::ModelBuilder()
                      .input("image", {DataType::Float32, {1, 3, 32, 32}})
                      .constant("rows", rows)
                      .node("Identity", {"rows"}, {"output"})
                      .output("output", rows.type())
                      .save(folder_.path() / "turned.onnx"));
}

std::string gpuStage(const std::string &model, const std::string &properties,
                     const std::string &between)
{
    return fmt::format(" ! {} ! {}{}onnxinfer name=infer device=gpu model={} {} ! "
                       "tensordecode name=decode ! ",
                       kConvert, between, between.empty() ? "" : " ! ", model, properties);
}

void PrintTo(const Stats &stats, std::ostream *out)
{
    *out << fmt::format("{}, {} fallbacks, {} uploads, {} downloads", stats.device, stats.fallbacks,
                        stats.uploads, stats.downloads);
}

Stats statsOf(const Pipeline &pipeline, const char *element)
{
    GstStructure *fields = nullptr;
    g_object_get(pipeline.element(element), "stats", &fields, nullptr);
    const Handle<GstStructure, gst_structure_free> owner(fields);
    Stats stats{gst_structure_get_string(fields, "device")};
    EXPECT_TRUE(gst_structure_get(fields, "fallbacks", G_TYPE_UINT64, &stats.fallbacks, "uploads",
                                  G_TYPE_UINT64, &stats.uploads, "downloads", G_TYPE_UINT64,
                                  &stats.downloads, nullptr));
    return stats;
}

MemoryLog::MemoryLog(const Pipeline &pipeline, const char *element)
    : features_(std::make_shared<std::vector<std::string>>())
{
    pipeline.probe(element, "src", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                   [features = features_](GstPadProbeInfo *info) {
                       GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
                       if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS)
                           return;
                       features->emplace_back(
                           gst_caps_features_get_nth(gst_caps_get_features(capsOf(event), 0), 0));
                   });
}

void pushColours(const Pipeline &pipeline, int first, int end)
{
    for (int frame = first; frame < end; ++frame)
        pipeline.push(solidFrame(32, 24, frame % 3, frame * GST_SECOND / 10));
}

::testing::AssertionResult areColours(const Json &lines, int count)
{
    Json times = Json::array();
    Json classes = Json::array();
    for (int frame = 0; frame < count; ++frame) {
        times.push_back(frame * GST_SECOND / 10);
        classes.push_back(frame % 3);
    }
    return ::testing::AssertionResult(column(lines, "/pts") == times &&
                                      column(lines, "/classes/0/class_id") == classes)
           << lines.dump();
}

} // namespace onnxinfer::gst
