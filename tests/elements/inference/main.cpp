#include "gst/core/handles.h"

#include <gtest/gtest.h>

#include <set>

namespace {

using namespace onnxinfer::gst;

/// Fails any test after which GStreamer's leak tracer knows of a live object.
class LeakCheck : public ::testing::EmptyTestEventListener {
    void OnTestEnd(const ::testing::TestInfo &test) override
    {
        // Pooled threads let go of their objects a moment after a pipeline has stopped.
        gst_task_cleanup_all();
        // The plugins that decodebin loads keep caps for good, as do those with caps in their caps.
        const std::string_view suite = test.test_suite_name();
        const bool countCaps = suite != "MainJob" && suite != "Decodebin" &&
                               suite != "Orientation" && suite != "TensorDecoders";
        const std::string leaked = newLiveObjects(countCaps);
        // GStreamer's analytics overlays leave a buffer behind.
        if (suite != "UpstreamOverlay" && suite != "SegmentationOverlay") {
            EXPECT_EQ(leaked, "");
        }
    }

    std::string newLiveObjects(bool countCaps)
    {
        GList *tracers = gst_tracing_get_active_tracers();
        if (!tracers)
            return "the leak tracer is not running";
        GstStructure *report = nullptr;
        g_signal_emit_by_name(tracers->data, "get-live-objects", &report);
        g_list_free_full(tracers, gst_object_unref);
        const onnxinfer::Handle<GstStructure, gst_structure_free> owner(report);

        std::string types;
        const GValue *objects = gst_structure_get_value(report, "live-objects-list");
        for (guint i = 0; i < gst_value_list_get_size(objects); ++i) {
            const GstStructure *entry =
                gst_value_get_structure(gst_value_list_get_value(objects, i));
            const GValue *value = gst_structure_get_value(entry, "object");
            void *object = g_value_peek_pointer(value);
            // The report has taken over a reference that belongs to someone else.
            if (G_VALUE_HOLDS_OBJECT(value))
                gst_object_ref(object);
            else
                gst_mini_object_ref(GST_MINI_OBJECT(object));
            const bool counts = countCaps || G_VALUE_TYPE(value) != GST_TYPE_CAPS;
            if (known_.insert(object).second && counts)
                types += G_VALUE_TYPE_NAME(value) + std::string(" ");
        }
        return types;
    }

    std::set<void *> known_;
};

} // namespace

int main(int argc, char **argv)
{
    ::testing::InitGoogleTest(&argc, argv);
    g_setenv("GST_TRACERS",
             "leaks(filters=\"GstBuffer,GstMemory,GstCaps,GstEvent,GstQuery,GstMessage,GstElement,"
             "GstPad,GstBufferPool,GstTask\")",
             TRUE);
    gst_init(nullptr, nullptr);
    g_log_set_always_fatal(GLogLevelFlags(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));

    if (const char *first = g_getenv("ONNXINFER_LOAD_FIRST"))
        const ObjectPtr<GstPlugin> other(gst_plugin_load_by_name(first));
    // Without one, the tests register the elements themselves.
    const char *file = g_getenv("ONNXINFER_PLUGIN");
    GError *error = nullptr;
    const ObjectPtr<GstPlugin> plugin(file ? gst_plugin_load_file(file, &error) : nullptr);
    if (file && !plugin) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    ::testing::UnitTest::GetInstance()->listeners().Append(new LeakCheck);
    return RUN_ALL_TESTS();
}
