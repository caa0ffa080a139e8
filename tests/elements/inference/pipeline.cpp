#include "tests/elements/inference/pipeline.h"

#include "tests/support/model_builder.h"

#include <gst/app/app.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

/// Only a hang takes this long.
constexpr GstClockTime kPatience = 120 * GST_SECOND;

std::string textOf(GstMessage *message, void (*parse)(GstMessage *, GError **, gchar **))
{
    GError *error = nullptr;
    parse(message, &error, nullptr);
    return Handle<GError, g_error_free>(error)->message;
}

Json lineOf(GstSample *sample)
{
    return Json::parse(valuesOf<char>(gst_sample_get_buffer(sample)));
}

/// Models::colours(), after a loop of `always` trips, and `ifRed` more if the picture is red.
test::ModelBuilder coloursAfterALoop(float always, float ifRed)
{
    const TensorType scores{DataType::Float32, {1, 3}};
    test::ModelBuilder body;
    body.input("trip", {DataType::Int64, {}})
        .input("go", {DataType::Bool, {}})
        .input("kept", scores);
    body.node("Expand", {"kept", "tall"}, {"copies"}).node("Erf", {"copies"}, {"bent"});
    body.node("Max", {"bent", "copies"}, {"same"});
    body.node("ReduceMax", {"same"}, {"next"}, {{"axes", Shape{0}}});
    body.output("go", DataType::Bool).output("next");
    test::ModelBuilder model;
    model.input("image", {DataType::Float32, {1, 3, 8, 8}}).output("logits", scores);
    model.constant("tall", Tensor::of<int64_t>({2}, {20'000, 3}));
    model.constant("always", Tensor::of<float>({1}, {always}));
    model.constant("ifRed", Tensor::of<float>({3}, {ifRed / 255, 0, 0}));
    model.node("GlobalAveragePool", {"image"}, {"pooled"}).node("Flatten", {"pooled"}, {"means"});
    model.node("MatMul", {"means", "ifRed"}, {"more"}).node("Add", {"more", "always"}, {"sum"});
    model.node("Cast", {"sum"}, {"trips"}, {{"to", 7}});
    model.node("Loop", {"trips", "", "means"}, {"logits"}).subgraph("body", body);
    return model;
}

} // namespace

Pipeline::Pipeline(const std::string &line)
{
    GError *error = nullptr;
    GstElement *pipeline = gst_parse_launch(line.c_str(), &error);
    if (error)
        fail("{}: {}", line, error->message);
    pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(pipeline)));
}

Pipeline::~Pipeline()
{
    gst_element_set_state(get(), GST_STATE_NULL);
    gst_bus_set_flushing(GST_ELEMENT_BUS(get()), TRUE);
}

GstElement *Pipeline::element(const char *name) const
{
    GstElement *found = gst_bin_get_by_name(GST_BIN(get()), name);
    if (found)
        gst_object_unref(found);
    return found;
}

void Pipeline::set(const char *name, const char *property, const std::string &value) const
{
    const StringPtr bare(g_shell_unquote(value.c_str(), nullptr));
    gst_util_set_object_arg(G_OBJECT(element(name)), property, bare.get());
}

bool Pipeline::setState(GstState state) const
{
    // An appsrc has nothing to preroll with yet.
    return gst_element_set_state(get(), state) != GST_STATE_CHANGE_FAILURE &&
           (element("in") ||
            gst_element_get_state(get(), nullptr, nullptr, kPatience) == GST_STATE_CHANGE_SUCCESS);
}

void Pipeline::setCaps(const std::string &caps) const
{
    gst_app_src_set_caps(GST_APP_SRC(element("in")),
                         CapsPtr(gst_caps_from_string(caps.c_str())).get());
}

void Pipeline::push(BufferPtr buffer) const
{
    gst_app_src_push_buffer(GST_APP_SRC(element("in")), buffer.release());
}

SamplePtr Pipeline::pull() const
{
    return SamplePtr(gst_app_sink_try_pull_sample(GST_APP_SINK(element("out")), kPatience));
}

Json Pipeline::pullLine() const
{
    const SamplePtr sample = pull();
    require(sample != nullptr, "no line came");
    return lineOf(sample.get());
}

Json Pipeline::run()
{
    // The bus would drop its messages on the way back to NULL.
    gst_pipeline_set_auto_flush_bus(GST_PIPELINE(get()), FALSE);
    gst_element_set_state(get(), GST_STATE_PLAYING);
    Json lines = finish();
    gst_element_set_state(get(), GST_STATE_NULL);
    while (readBus(0)) {
    }
    return lines;
}

Json Pipeline::finish()
{
    if (GstElement *source = element("in"))
        gst_app_src_end_of_stream(GST_APP_SRC(source));
    if (GstElement *sink = element("out"))
        gst_app_sink_set_wait_on_eos(GST_APP_SINK(sink), FALSE);
    EXPECT_TRUE(readBus(kPatience)) << "the pipeline hangs";

    Json lines = Json::array();
    while (element("out") && errors.empty()) {
        const SamplePtr sample(gst_app_sink_try_pull_sample(GST_APP_SINK(element("out")), 0));
        if (!sample)
            break;
        lines.push_back(lineOf(sample.get()));
    }
    return lines;
}

bool Pipeline::readBus(GstClockTime patience)
{
    while (const MessagePtr message{gst_bus_timed_pop(GST_ELEMENT_BUS(get()), patience)}) {
        switch (GST_MESSAGE_TYPE(message.get())) {
        case GST_MESSAGE_EOS: return true;
        case GST_MESSAGE_ERROR:
            errors.push_back(textOf(message.get(), gst_message_parse_error));
            return true;
        case GST_MESSAGE_WARNING:
            warnings.push_back(textOf(message.get(), gst_message_parse_warning));
            break;
        case GST_MESSAGE_ELEMENT:
            notices.emplace_back(
                StringPtr(gst_structure_to_string(gst_message_get_structure(message.get()))).get());
            break;
        default: break;
        }
    }
    return false;
}

bool Pipeline::hasWarned(std::string_view word)
{
    readBus(0);
    return std::ranges::any_of(
        warnings, [&](const std::string &text) { return text.find(word) != std::string::npos; });
}

std::map<std::string, double> Pipeline::stats(const char *name) const
{
    GstStructure *fields = nullptr;
    g_object_get(element(name), "stats", &fields, nullptr);
    const Handle<GstStructure, gst_structure_free> owner(fields);
    std::map<std::string, double> numbers;
    for (int i = 0; i < gst_structure_n_fields(fields); ++i) {
        const char *field = gst_structure_nth_field_name(fields, i);
        GValue number = G_VALUE_INIT;
        if (g_value_transform(gst_structure_get_value(fields, field),
                              g_value_init(&number, G_TYPE_DOUBLE)))
            numbers[field] = g_value_get_double(&number);
    }
    return numbers;
}

void Pipeline::probe(const char *name, const char *pad, GstPadProbeType type,
                     std::function<void(GstPadProbeInfo *)> watch) const
{
    using Watch = decltype(watch);
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(element(name), pad)).get(), type,
        [](GstPad *, GstPadProbeInfo *info, void *data) {
            (*static_cast<Watch *>(data))(info);
            return GST_PAD_PROBE_OK;
        },
        new Watch(std::move(watch)), [](void *data) { delete static_cast<Watch *>(data); });
}

std::string Models::echo(const std::vector<TensorType> &types) const
{
    test::ModelBuilder model;
    std::string name = "echo";
    for (size_t i = 0; i < types.size(); ++i) {
        const std::string x = fmt::format("x{}", i);
        const std::string y = fmt::format("y{}", i);
        model.input(x, types[i]).node("Identity", {x}, {y}).output(y, types[i]);
        name += fmt::format("-{}", std::hash<std::string>()(toString(types[i])));
    }
    return quoted(model.save(folder_.path() / (name + ".onnx")));
}

std::string Models::colours(int64_t width, int64_t height, const std::string &name) const
{
    return quoted(test::ModelBuilder()
                      .input("image", {DataType::Float32, {1, 3, height, width}})
                      .node("GlobalAveragePool", {"image"}, {"means"})
                      .node("Flatten", {"means"}, {"logits"})
                      .output("logits", {DataType::Float32, {1, 3}})
                      .save(folder_.path() / (name + ".onnx")));
}

std::string Models::coloursOfEvenSize() const
{
    return quoted(test::ModelBuilder()
                      .input("image", {DataType::Float32, {1, 3, kFreeAxis, kFreeAxis}})
                      .node("SpaceToDepth", {"image"}, {"blocks"}, {{"blocksize", int64_t{2}}})
                      .node("DepthToSpace", {"blocks"}, {"again"}, {{"blocksize", int64_t{2}}})
                      .node("GlobalAveragePool", {"again"}, {"means"})
                      .output("means", {DataType::Float32, {1, 3, 1, 1}})
                      .save(folder_.path() / "even.onnx"));
}

std::string Models::slow(int turns) const
{
    return file("slow.onnx", coloursAfterALoop(float(turns), 0).serialise());
}

std::string Models::stuckOnRed() const
{
    return file("stuck.onnx", coloursAfterALoop(0, 9e5f).serialise());
}

std::string Models::quarters() const
{
    // The last four of the 84 rows are the cells of stride 32.
    const Tensor rows({DataType::Float32, {1, 84, 7}});
    std::ranges::copy(std::array{0.5f, 0.5f, 0.f, 0.f, 1.f, 0.9f, 0.f}, &rows.values<float>()[560]);
    std::ranges::copy(std::array{0.5f, 0.5f, 0.f, 0.f, 1.f, 0.f, 0.8f}, &rows.values<float>()[581]);
    return quoted(test::ModelBuilder()
                      .input("image", {DataType::Float32, {1, 3, 64, 64}})
                      .constant("rows", rows)
                      .node("Identity", {"rows"}, {"output"})
                      .output("output", rows.type())
                      .save(folder_.path() / "quarters.onnx"));
}

std::string Models::file(std::string_view name, std::string_view contents) const
{
    return quoted(folder_.write(name, contents));
}

std::string quoted(const std::filesystem::path &file)
{
    return '"' + file.string() + '"';
}

std::string testVideo(int frames, std::string_view colour)
{
    return fmt::format("videotestsrc num-buffers={} pattern={} ! "
                       "video/x-raw,format=I420,width=128,height=96,framerate=10/1",
                       frames, colour);
}

BufferPtr bufferOf(std::span<const std::byte> bytes)
{
    return BufferPtr(gst_buffer_new_memdup(bytes.data(), bytes.size()));
}

BufferPtr solidFrame(int width, int height, int channel, GstClockTime pts)
{
    std::vector<std::byte> pixels(size_t(width) * height * 3);
    for (size_t i = channel; i < pixels.size(); i += 3)
        pixels[i] = std::byte{255};
    BufferPtr frame = bufferOf(pixels);
    GST_BUFFER_PTS(frame.get()) = pts;
    return frame;
}

std::string rgbCaps(int width, int height)
{
    return fmt::format("video/x-raw,format=RGB,width={},height={},framerate=10/1", width, height);
}

::testing::AssertionResult outputHas(const HarnessPtr &harness, const std::string &fields)
{
    const CapsPtr caps(gst_pad_get_current_caps(harness->sinkpad));
    const CapsPtr wanted(gst_caps_from_string(("application/x-tensors," + fields).c_str()));
    return ::testing::AssertionResult(gst_caps_is_subset(caps.get(), wanted.get()))
           << toString(caps.get());
}

Json column(const Json &lines, const char *pointer)
{
    Json values = Json::array();
    for (const Json &line : lines)
        values.push_back(line.value(Json::json_pointer(pointer), Json()));
    return values;
}

} // namespace onnxinfer::gst
