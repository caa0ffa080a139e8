// A plugin whose device provider offers one live camera, which shows black.
#include <gst/gst.h>

namespace {

GType standInDeviceType()
{
    const auto initClass = [](void *klass, void *) {
        static_cast<GstDeviceClass *>(klass)->create_element = [](GstDevice *, const char *name) {
            constexpr int black = 2;
            return gst_element_factory_make_full("videotestsrc", "is-live", TRUE, "pattern", black,
                                                 "name", name, nullptr);
        };
    };
    static const GType type =
        g_type_register_static_simple(GST_TYPE_DEVICE, "StandInDevice", sizeof(GstDeviceClass),
                                      initClass, sizeof(GstDevice), nullptr, {});
    return type;
}

GList *listStandIn(GstDeviceProvider * /*provider*/)
{
    g_autoptr(GstCaps) caps = gst_caps_new_empty_simple("video/x-raw");
    return g_list_append(nullptr,
                         g_object_new(standInDeviceType(), "display-name", "Stand-in camera",
                                      "device-class", "Video/Source", "caps", caps, nullptr));
}

gboolean registerProvider(GstPlugin *plugin)
{
    const auto initClass = [](void *pointer, void *) {
        auto *klass = static_cast<GstDeviceProviderClass *>(pointer);
        klass->probe = listStandIn;
        gst_device_provider_class_set_static_metadata(klass, "Stand-in", "Source/Video",
                                                      "For tests", "The gst-onnxinfer authors");
    };
    const GType type = g_type_register_static_simple(GST_TYPE_DEVICE_PROVIDER, "StandInProvider",
                                                     sizeof(GstDeviceProviderClass), initClass,
                                                     sizeof(GstDeviceProvider), nullptr, {});
    return gst_device_provider_register(plugin, "standinprovider", GST_RANK_PRIMARY, type);
}

} // namespace

#define PACKAGE "gst-onnxinfer"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, standincamera, "A camera for tests",
                  registerProvider, ONNXINFER_VERSION, "LGPL", PACKAGE, "Unknown package origin")
