#include "gst/protocol/shared_value.h"

#include "gst/core/registered_names.h"

namespace onnxinfer::gst {
namespace {

using Shared = std::shared_ptr<const void>;

GType sharedType()
{
    static const GType type = g_boxed_type_register_static(
        registeredName("OnnxInferShared"),
        [](void *value) noexcept -> void * {
            return new (std::nothrow) Shared(*static_cast<Shared *>(value));
        },
        [](void *value) noexcept { delete static_cast<Shared *>(value); });
    return type;
}

} // namespace

void setShared(GstStructure *fields, const char *name, std::shared_ptr<const void> value)
{
    gst_structure_set(fields, name, sharedType(), &value, nullptr);
}

std::shared_ptr<const void> sharedField(const GstStructure *fields, const char *name)
{
    const GValue *value = gst_structure_get_value(fields, name);
    const void *boxed =
        value && G_VALUE_HOLDS(value, sharedType()) ? g_value_get_boxed(value) : nullptr;
    return boxed ? *static_cast<const Shared *>(boxed) : nullptr;
}

} // namespace onnxinfer::gst
