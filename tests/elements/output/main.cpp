#include "gst/elements/elements.h"

#include <gtest/gtest.h>

int main(int argc, char **argv)
{
    using namespace onnxinfer::gst;
    ::testing::InitGoogleTest(&argc, argv);
    gst_init(nullptr, nullptr);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    registerElement(nullptr, kTensorEvents);
    registerElement(nullptr, kTensorJson);
    registerElement(nullptr, kTensorOverlay);
    registerElement(nullptr, kTensorRedact);
    registerElement(nullptr, kTensorTrack);
    return RUN_ALL_TESTS();
}
