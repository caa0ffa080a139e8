// A GstMeta that holds one C++ value.
#pragma once

#include "gst/core/registered_names.h"

#include <gst/gst.h>

#include <exception>
#include <memory>
#include <optional>

namespace onnxinfer::gst {

/// `Traits` gives `Value`, the type names `kApiName` and `kName`, the null-terminated `kTags`, and
/// `transform(Value &, GstBuffer *source, GQuark type, void *data)`, which adapts a copy or returns
/// false to drop it. If it has `arrive(Value &, GstBuffer *source, GstBuffer *destination, GQuark
/// type, void *data)`, that sees the copy next, just before it is put on the destination.
template <typename Traits>
class CppMeta {
public:
    using Value = typename Traits::Value;

    static Value *find(GstBuffer *buffer)
    {
        GstMeta *meta = gst_buffer_get_meta(buffer, api());
        return meta ? &valueOf(meta) : nullptr;
    }

    /// The value on a writable buffer, added if it is not there.
    static Value &ensure(GstBuffer *buffer)
    {
        Value *value = find(buffer);
        return value ? *value : valueOf(gst_buffer_add_meta(buffer, info(), nullptr));
    }

    /// Takes the value off a writable buffer.
    static std::optional<Value> take(GstBuffer *buffer)
    {
        GstMeta *meta = gst_buffer_get_meta(buffer, api());
        if (!meta)
            return std::nullopt;
        Value value = std::move(valueOf(meta));
        gst_buffer_remove_meta(buffer, meta);
        return value;
    }

    static GType api()
    {
        static const GType type = gst_meta_api_type_register(
            registeredName(Traits::kApiName), const_cast<const char **>(Traits::kTags));
        return type;
    }

private:
    struct Meta {
        GstMeta header;
        Value value;
    };

    static Value &valueOf(GstMeta *meta) { return reinterpret_cast<Meta *>(meta)->value; }

    static const GstMetaInfo *info()
    {
        static const GstMetaInfo *const info = gst_meta_register(
            api(), registeredName(Traits::kName), sizeof(Meta), init, release, transform);
        return info;
    }

    static gboolean init(GstMeta *meta, void * /*parameters*/, GstBuffer * /*buffer*/) noexcept
    {
        std::construct_at(&valueOf(meta));
        return TRUE;
    }

    static void release(GstMeta *meta, GstBuffer * /*buffer*/) noexcept
    {
        std::destroy_at(&valueOf(meta));
    }

    static gboolean transform(GstBuffer *destination, GstMeta *meta, GstBuffer *source, GQuark type,
                              void *data) noexcept
    {
        try {
            Value copy = valueOf(meta);
            if (!Traits::transform(copy, source, type, data))
                return FALSE;
            if constexpr (requires { &Traits::arrive; })
                Traits::arrive(copy, source, destination, type, data);
            ensure(destination) = std::move(copy);
            return TRUE;
        } catch (const std::exception &) {
            return FALSE;
        }
    }
};

} // namespace onnxinfer::gst
