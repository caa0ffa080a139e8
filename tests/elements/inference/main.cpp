#include "gst/core/handles.h"

#include <gtest/gtest.h>

namespace {

using namespace onnxinfer::gst;

/// Fails any test after which GStreamer's leak tracer knows of a live object.
class LeakCheck : public ::testing::EmptyTestEventListener {
    void OnTestEnd(const ::testing::TestInfo & /*test*/) override
    {
        // A pooled thread lets go of its task a moment after it was joined.
        std::string leaks = liveObjects();
        for (int tries = 0; !leaks.empty() && tries < 200; ++tries) {
            g_usleep(10'000);
            leaks = liveObjects();
        }
        EXPECT_EQ(leaks, "");
    }

    static std::string liveObjects()
    {
        GList *tracers = gst_tracing_get_active_tracers();
        if (!tracers)
            return "the leak tracer is not running";
        GstStructure *report = nullptr;
        g_signal_emit_by_name(tracers->data, "get-live-objects", &report);
        g_list_free_full(tracers, gst_object_unref);
        const Handle<GstStructure, gst_structure_free> owner(report);

        std::string types;
        const GValue *objects = gst_structure_get_value(report, "live-objects-list");
        for (guint i = 0; i < gst_value_list_get_size(objects); ++i) {
            const GstStructure *entry =
                gst_value_get_structure(gst_value_list_get_value(objects, i));
            types += G_VALUE_TYPE_NAME(gst_structure_get_value(entry, "object")) + std::string(" ");
        }
        return types;
    }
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

    GError *error = nullptr;
    const ObjectPtr<GstPlugin> plugin(gst_plugin_load_file(g_getenv("ONNXINFER_PLUGIN"), &error));
    if (!plugin) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    ::testing::UnitTest::GetInstance()->listeners().Append(new LeakCheck);
    return RUN_ALL_TESTS();
}
