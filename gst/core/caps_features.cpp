#include "gst/core/caps_features.h"

namespace onnxinfer::gst {

bool isInSystemMemory(const GstCaps *caps, guint index)
{
    return gst_caps_features_contains(gst_caps_get_features(caps, index),
                                      GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) != FALSE;
}

CapsPtr inMemory(const GstCaps *caps, const char *feature)
{
    CapsPtr copy(gst_caps_copy(caps));
    gst_caps_set_features_simple(copy.get(), gst_caps_features_from_string(feature));
    return copy;
}

CapsPtr inSystemMemory(const GstCaps *caps)
{
    return inMemory(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
}

CapsPtr joined(CapsPtr first, CapsPtr second)
{
    return CapsPtr(gst_caps_merge(first.release(), second.release()));
}

CapsPtr intersection(GstCaps *preferred, GstCaps *other)
{
    return CapsPtr(gst_caps_intersect_full(preferred, other, GST_CAPS_INTERSECT_FIRST));
}

} // namespace onnxinfer::gst
