// Scoped ownership of GLib's and GStreamer's C objects.
#pragma once

#include "engine/base/error.h"
#include "engine/base/handle.h"

#include <gst/gst.h>

#include <memory>
#include <span>

namespace onnxinfer::gst {

template <typename T>
struct MiniObjectReleaser {
    void operator()(T *object) const { gst_mini_object_unref(GST_MINI_OBJECT_CAST(object)); }
};

template <typename T>
using MiniObjectPtr = std::unique_ptr<T, MiniObjectReleaser<T>>;

using BufferPtr = MiniObjectPtr<GstBuffer>;
using CapsPtr = MiniObjectPtr<GstCaps>;
using EventPtr = MiniObjectPtr<GstEvent>;
using MessagePtr = MiniObjectPtr<GstMessage>;
using QueryPtr = MiniObjectPtr<GstQuery>;
using StringPtr = Handle<char, g_free>;
template <typename T>
using ObjectPtr = Handle<T, gst_object_unref>;

inline GstCaps *capsOf(GstEvent *capsEvent)
{
    GstCaps *caps = nullptr;
    gst_event_parse_caps(capsEvent, &caps);
    return caps;
}

inline GstTagList *tagsOf(GstEvent *tagEvent)
{
    GstTagList *tags = nullptr;
    gst_event_parse_tag(tagEvent, &tags);
    return tags;
}

// GStreamer's macros for these mix enumerations, which C++20 deprecates.
inline bool isSerialized(GstQuery *query)
{
    return (gst_query_type_get_flags(GST_QUERY_TYPE(query)) & GST_QUERY_TYPE_SERIALIZED) != 0;
}

inline bool hasFlag(GstEvent *event, GstEventTypeFlags flag)
{
    return (gst_event_type_get_flags(GST_EVENT_TYPE(event)) & flag) != 0;
}

/// A new reference to a buffer, caps, event or query.
template <typename T>
MiniObjectPtr<T> ref(T *object)
{
    return MiniObjectPtr<T>(reinterpret_cast<T *>(gst_mini_object_ref(GST_MINI_OBJECT(object))));
}

/// For a question of our own, which its name tells apart.
inline QueryPtr namedQuery(const char *name)
{
    return QueryPtr(gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(name)));
}

inline bool isQueryNamed(GstQuery *query, const char *name)
{
    const GstStructure *fields = gst_query_get_structure(query);
    return GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && fields &&
           gst_structure_has_name(fields, name);
}

inline BufferPtr makeWritable(BufferPtr buffer)
{
    return BufferPtr(gst_buffer_make_writable(buffer.release()));
}

inline std::string toString(const GstCaps *caps)
{
    return StringPtr(gst_caps_to_string(caps)).get();
}

class MappedBuffer {
public:
    MappedBuffer(GstBuffer *buffer, GstMapFlags flags) : buffer_(buffer)
    {
        require(gst_buffer_map(buffer, &map_, flags), "cannot map a buffer's memory");
    }
    /// Only one of its memories.
    MappedBuffer(GstBuffer *buffer, GstMapFlags flags, guint memory) : buffer_(buffer)
    {
        require(gst_buffer_map_range(buffer, memory, 1, &map_, flags),
                "cannot map a buffer's memory");
    }
    ~MappedBuffer() { gst_buffer_unmap(buffer_, &map_); }
    MappedBuffer(const MappedBuffer &) = delete;
    MappedBuffer &operator=(const MappedBuffer &) = delete;

    std::span<std::byte> bytes() const
    {
        return {reinterpret_cast<std::byte *>(map_.data), map_.size};
    }
    /// How many bytes past the end may be read.
    size_t slack() const { return map_.maxsize - map_.size; }

private:
    GstBuffer *buffer_;
    GstMapInfo map_{};
};

} // namespace onnxinfer::gst
