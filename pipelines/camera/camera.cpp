// onnxinfer-camera: shows a camera or a file with what a model finds in it. Made to be copied:
//
//   c++ -std=c++20 camera.cpp $(pkg-config --cflags --libs onnxinfer-1.0 gstreamer-video-1.0)
#include <glib-unix.h>
#include <gst/video/navigation.h>
#include <onnxinfer/onnxinfer.h>

#include <clocale>
#include <map>
#include <string>
#include <string_view>

namespace {

/// With clocksync to keep time, a file plays slowly under a slow model. The sink would drop frames.
constexpr const char *kAnalysis =
    "tensorconvert ! onnxinfer name=infer ! tensordecode ! tensortrack name=track ! tensoroverlay "
    "! videoconvert ! videoflip video-direction=auto ! videoconvertscale ! clocksync "
    "! autovideosink sync=false";
/// A camera's picture stays on time, and the tracker fills in where the model cannot keep up.
constexpr int kCameraLatencyMs = 300;

constexpr const char *kHelp = R"(Keys, in the window or followed by Enter in the terminal:
  n  the next model
  q  quit

Examples:
  onnxinfer-camera yolox_nano.onnx
  onnxinfer-camera --camera Logitech yolox_nano.onnx ultraface.onnx
  onnxinfer-camera --input street.mp4 yolox_nano.onnx ultraface.onnx)";

enum class Input : guint8 { Camera, Video, Photo };

struct App {
    GMainLoop *loop = nullptr;
    GstElement *pipeline = nullptr;
    GstElement *infer = nullptr;
    char **models = nullptr;
    unsigned model = 0;
    int status = 0;
    std::string scene = "?"; // Only for the streaming thread.
};

/// The place to react. It runs for each frame, and holds up the video while it does.
void onResults(GstBuffer * /*frame*/, OnnxInferResults *results, void *data)
{
    if (!onnx_infer_results_is_inferred(results))
        return;
    std::map<std::string, int> counts;
    g_autoptr(GPtrArray) objects = onnx_infer_results_get_objects(results);
    for (unsigned i = 0; i < objects->len; ++i) {
        const auto *object = static_cast<OnnxInferObject *>(objects->pdata[i]);
        ++counts[*object->label ? object->label : "class " + std::to_string(object->class_id)];
    }
    g_autoptr(GPtrArray) classes = onnx_infer_results_get_classes(results, ONNX_INFER_FRAME);
    std::string scene =
        classes->len ? static_cast<OnnxInferClassification *>(classes->pdata[0])->label : "";
    for (const auto &[label, count] : counts)
        scene += (scene.empty() ? "" : ", ") + std::to_string(count) + " " + label;

    App &app = *static_cast<App *>(data);
    if (scene != app.scene)
        g_print("In view: %s\n", scene.empty() ? "no objects" : scene.c_str());
    app.scene = scene;
}

/// The video plays on while the model loads. One that is refused only gives a warning.
void useModel(App &app, unsigned model)
{
    app.model = model % g_strv_length(app.models);
    g_print("Model: %s\n", app.models[app.model]);
    g_object_set(app.infer, "model", app.models[app.model], nullptr);
}

void onKey(App &app, std::string_view key)
{
    if (key == "n" || key == "space")
        useModel(app, app.model + 1);
    else if (key == "q" || key == "Escape")
        g_main_loop_quit(app.loop);
}

gboolean onTerminal(GIOChannel *terminal, GIOCondition /*condition*/, void *data)
{
    g_autofree char *line = nullptr;
    if (g_io_channel_read_line(terminal, &line, nullptr, nullptr, nullptr) != G_IO_STATUS_NORMAL)
        return G_SOURCE_REMOVE;
    onKey(*static_cast<App *>(data), g_strstrip(line));
    return G_SOURCE_CONTINUE;
}

/// The sink posts only those of the window's events that nothing takes, and imagefreeze takes all.
GstPadProbeReturn postWindowEvent(GstPad *pad, GstPadProbeInfo *info, void * /*data*/)
{
    GstEvent *event = gst_pad_probe_info_get_event(info);
    if (event->type != GST_EVENT_NAVIGATION)
        return GST_PAD_PROBE_OK;
    GstElement *element = GST_PAD_PARENT(pad);
    gst_element_post_message(element, gst_navigation_message_new_event(GST_OBJECT(element), event));
    return GST_PAD_PROBE_DROP;
}

gboolean onMessage(GstBus * /*bus*/, GstMessage *message, void *data)
{
    App &app = *static_cast<App *>(data);
    g_autoptr(GError) error = nullptr;
    g_autoptr(GstEvent) event = nullptr;
    const char *key = nullptr;
    if (message->type == GST_MESSAGE_WARNING) {
        gst_message_parse_warning(message, &error, nullptr);
        g_printerr("Warning: %s\n", error->message);
    } else if (message->type == GST_MESSAGE_ERROR) {
        g_autofree char *detail = nullptr;
        gst_message_parse_error(message, &error, &detail);
        const bool windowWasClosed =
            GST_OBJECT_FLAG_IS_SET(message->src, GST_ELEMENT_FLAG_SINK) &&
            g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
        if (!windowWasClosed) {
            g_printerr("Error: %s\n%s\n", error->message, detail ? detail : "");
            app.status = 1;
        }
        g_main_loop_quit(app.loop);
    } else if (message->type == GST_MESSAGE_EOS) {
        g_main_loop_quit(app.loop);
    } else if (message->type == GST_MESSAGE_LATENCY) {
        gst_bin_recalculate_latency(GST_BIN(app.pipeline));
    } else if (gst_navigation_message_get_type(message) == GST_NAVIGATION_MESSAGE_EVENT &&
               gst_navigation_message_parse_event(message, &event) &&
               gst_navigation_event_get_type(event) == GST_NAVIGATION_EVENT_KEY_PRESS &&
               gst_navigation_event_parse_key_event(event, &key)) {
        onKey(app, key);
    }
    return G_SOURCE_CONTINUE;
}

/// The first camera whose name has `wanted` in it, or null.
GstElement *openCamera(const char *wanted)
{
    g_autoptr(GstDeviceMonitor) monitor = gst_device_monitor_new();
    gst_device_monitor_add_filter(monitor, "Video/Source", nullptr);
    g_autolist(GstDevice) cameras = gst_device_monitor_get_devices(monitor);
    std::string others;
    for (GList *item = cameras; item; item = item->next) {
        g_autofree char *name = gst_device_get_display_name(GST_DEVICE(item->data));
        if (!wanted || std::string_view(name).find(wanted) != std::string_view::npos) {
            g_print("Camera: %s\n", name);
            return gst_device_create_element(GST_DEVICE(item->data), nullptr);
        }
        others += std::string("\n  ") + name;
    }
    g_printerr("Error: no %scamera was found; plug one in, or play a file with --input%s%s\n",
               wanted ? "such " : "", others.empty() ? "" : ". There are:", others.c_str());
    return nullptr;
}

GstElement *openFile(const char *file)
{
    return gst_element_factory_make_full("filesrc", "location", file, nullptr);
}

bool hasDisplay()
{
    return g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY");
}

Input kindOf(const char *file)
{
    const bool isPhoto = g_regex_match_simple(R"(\.(bmp|jpe?g|png|tiff?|webp)$)", file,
                                              GRegexCompileFlags(G_REGEX_CASELESS | G_REGEX_RAW),
                                              G_REGEX_MATCH_DEFAULT);
    return isPhoto ? Input::Photo : Input::Video;
}

int play(App &app, GstElement *source, Input input)
{
    g_autoptr(GstElement) pipeline = app.pipeline =
        GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)));
    gst_bin_add(GST_BIN(pipeline), source);
    g_autoptr(GError) error = nullptr;
    std::string line = "decodebin name=decode ! ";
    // Or else the window would close at once.
    if (input == Input::Photo && hasDisplay()) {
        line += "imagefreeze ! video/x-raw,framerate=5/1 ! ";
        g_print("The photo stays until you press q or Ctrl+C\n");
    }
    line += kAnalysis;
    GstElement *analysis = gst_parse_bin_from_description_full(line.c_str(), FALSE, nullptr,
                                                               GST_PARSE_FLAG_FATAL_ERRORS, &error);
    if (!analysis) {
        g_printerr("Error: %s\n", error->message);
        return 1;
    }
    gst_bin_add(GST_BIN(pipeline), analysis);
    g_autoptr(GstElement) decode = gst_bin_get_by_name(GST_BIN(analysis), "decode");
    gst_element_link(source, decode);

    g_autoptr(GstElement) infer = app.infer = gst_bin_get_by_name(GST_BIN(analysis), "infer");
    g_object_set(infer, "max-latency-ms", input == Input::Camera ? kCameraLatencyMs : 0, nullptr);
    useModel(app, 0);

    g_autoptr(GstElement) track = gst_bin_get_by_name(GST_BIN(analysis), "track");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(track, "src");
    onnx_infer_add_results_probe(pad, onResults, &app, nullptr);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, postWindowEvent, nullptr, nullptr);

    g_autoptr(GMainLoop) loop = app.loop = g_main_loop_new(nullptr, FALSE);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    gst_bus_add_watch(bus, onMessage, &app);
    g_autoptr(GIOChannel) terminal = g_io_channel_unix_new(STDIN_FILENO);
    g_io_add_watch(terminal, G_IO_IN, onTerminal, &app);
    const auto quit = [](void *running) {
        g_main_loop_quit(static_cast<GMainLoop *>(running));
        return gboolean{G_SOURCE_CONTINUE};
    };
    g_unix_signal_add(SIGINT, quit, loop);

    // If this fails, the bus says why.
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_main_loop_run(loop);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_bus_remove_watch(bus);
    return app.status;
}

} // namespace

int main(int argc, char **argv)
{
    std::setlocale(LC_ALL, "");
    // Without a display autovideosink would choose this one, which then crashes.
    g_setenv("GST_PLUGIN_FEATURE_RANK", "dfbvideosink:NONE", FALSE);
    g_autofree char *input = nullptr;
    g_autofree char *camera = nullptr;
    g_auto(GStrv) models = nullptr;
    const GOptionEntry options[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME, &input, "Show a video or a photo instead", "FILE"},
        {"camera", 'c', 0, G_OPTION_ARG_STRING, &camera, "Part of the camera's name", "NAME"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &models, nullptr, "MODEL..."},
        {},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_set_summary(context, "Shows a camera, with what an ONNX model finds in it.");
    g_option_context_set_description(context, kHelp);
    g_option_context_add_main_entries(context, options, nullptr);
    g_option_context_add_group(context, gst_init_get_option_group());
    g_autoptr(GError) error = nullptr;
    const char *mistake = !g_option_context_parse(context, &argc, &argv, &error) ? error->message
                          : !models         ? "Name an ONNX model"
                          : input && camera ? "Give either --input or --camera"
                                            : nullptr;
    if (mistake) {
        g_printerr("%s; see --help\n", mistake);
        return 2;
    }
    if (!hasDisplay())
        g_printerr("Warning: there is no DISPLAY, so the picture may not be shown\n");

    App app{.models = models};
    GstElement *source = input ? openFile(input) : openCamera(camera);
    return source ? play(app, source, input ? kindOf(input) : Input::Camera) : 1;
}
