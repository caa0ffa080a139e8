// Looking at the elements before or after a pad, for what no event or query tells.
#pragma once

#include "gst/core/handles.h"

#include <functional>

namespace onnxinfer::gst {

struct Neighbour {
    /// It may be a bin, whose children then follow.
    GstElement *element;
    /// The one by which it was reached.
    GstPad *pad;
    /// Those on the way to it, the nearest first.
    std::span<GstElement *const> between;
};

/// Follows the links from `pad` through every branch, up to the elements that `stopsAt`. Returns
/// whether each branch ended at one.
bool walk(GstPad *pad, const std::function<bool(const Neighbour &)> &stopsAt);

/// As in a launch line. Empty for an element that no factory made.
std::string_view factoryNameOf(GstElement *element);

/// Of video or of pictures. `factory` may be null.
bool isVideoDecoder(GstElementFactory *factory);

/// Whether all that leaves `pad` comes to an element of that factory.
bool leadsOnlyTo(GstPad *pad, std::string_view factory);

/// Whether any of it comes to an element of one of these.
bool leadsToAny(GstPad *pad, std::initializer_list<std::string_view> factories);

/// The outermost bin around `element`, or else the element itself.
ObjectPtr<GstElement> pipelineOf(GstElement *element);

/// What an iterator of pads or elements holds. It frees the iterator, which may be null.
template <typename T>
std::vector<ObjectPtr<T>> collect(GstIterator *iterator)
{
    const Handle<GstIterator, gst_iterator_free> owner(iterator);
    std::vector<ObjectPtr<T>> objects;
    const auto add = [](const GValue *item, void *list) {
        static_cast<decltype(objects) *>(list)->emplace_back(
            static_cast<T *>(g_value_dup_object(item)));
    };
    while (iterator && gst_iterator_foreach(iterator, add, &objects) == GST_ITERATOR_RESYNC) {
        objects.clear();
        gst_iterator_resync(iterator);
    }
    return objects;
}

} // namespace onnxinfer::gst
