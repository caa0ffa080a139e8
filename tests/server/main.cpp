#include "pipelines/server/support/glib.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    gst_init(nullptr, nullptr);
    const char *plugin = g_getenv("ONNXINFER_PLUGIN");
    if (!plugin ||
        !onnxinfer::server::ObjectPtr<GstPlugin>(gst_plugin_load_file(plugin, nullptr))) {
        std::cerr << "ONNXINFER_PLUGIN must name the plugin; run this with meson test\n";
        return 1;
    }
    // For the programs that the tests start. GStreamer's scanner cannot load a sanitized plugin,
    // and by now it has put all the others in the registry.
    std::string folders = std::filesystem::path(plugin).parent_path();
    if (const char *posed = g_getenv("ONNXINFER_POSED_DECODERS"))
        folders += ":" + std::filesystem::path(posed).parent_path().string();
    g_setenv("GST_PLUGIN_PATH", folders.c_str(), TRUE);
    g_setenv("GST_REGISTRY_FORK", "no", TRUE);
    return RUN_ALL_TESTS();
}
