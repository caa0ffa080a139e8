/* Prints the objects that a model finds in each frame of a video.
 *
 *   cc print-objects.c -o print-objects $(pkg-config --cflags --libs onnxinfer-1.0)
 *   ./print-objects yolox_nano.onnx street.mp4
 */
#include <onnxinfer/onnxinfer.h>

#include <locale.h>

static void on_results(GstBuffer *frame, OnnxInferResults *results,
                       gpointer user_data G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) objects = onnx_infer_results_get_objects(results);
    for (guint i = 0; i < objects->len; i++) {
        const OnnxInferObject *object = g_ptr_array_index(objects, i);
        g_print("%" GST_TIME_FORMAT " class %d %s %.0f%% at %.0f,%.0f size %.0fx%.0f\n",
                GST_TIME_ARGS(GST_BUFFER_PTS(frame)), object->class_id, object->label,
                object->score * 100, object->x, object->y, object->w, object->h);
    }
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    gst_init(&argc, &argv);
    if (argc != 3) {
        g_printerr("Usage: %s MODEL VIDEO\n", argv[0]);
        return 2;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline =
        gst_parse_launch("filesrc name=file ! decodebin ! tensorconvert ! onnxinfer name=infer "
                         "! tensordecode name=decode ! fakesink",
                         &error);
    if (error) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    /* As properties, file names need no quoting. */
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "infer::model", argv[1], "file::location",
                        argv[2], NULL);

    g_autoptr(GstElement) decode = gst_bin_get_by_name(GST_BIN(pipeline), "decode");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(decode, "src");
    onnx_infer_add_results_probe(pad, on_results, NULL, NULL);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(end, &error, NULL);
        g_printerr("%s\n", error->message);
        return 1;
    }
    return 0;
}
