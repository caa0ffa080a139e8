#include "gst/core/neighbours.h"

#include "gst/core/registered_names.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

struct Walk {
    bool from(GstPad *pad)
    {
        const ObjectPtr<GstPad> peer(gst_pad_get_peer(pad));
        if (!peer)
            return false;
        if (std::ranges::count(pads, peer.get()) > 0)
            return true;
        // The inner side of a bin's pad belongs to no element.
        const ObjectPtr<GstElement> element(gst_pad_get_parent_element(peer.get()));
        if (element && stopsAt({element.get(), peer.get(), elements}))
            return true;

        pads.push_back(peer.get());
        if (element)
            elements.push_back(element.get());
        const auto onward = collect<GstPad>(gst_pad_iterate_internal_links(peer.get()));
        bool allStop = !onward.empty();
        for (const ObjectPtr<GstPad> &next : onward)
            allStop &= from(next.get());
        if (element)
            elements.pop_back();
        pads.pop_back();
        return allStop;
    }

    const std::function<bool(const Neighbour &)> &stopsAt;
    /// On the way so far, which may be a loop.
    std::vector<GstPad *> pads;
    std::vector<GstElement *> elements;
};

} // namespace

bool walk(GstPad *pad, const std::function<bool(const Neighbour &)> &stopsAt)
{
    return Walk{stopsAt}.from(pad);
}

std::string_view factoryNameOf(GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return plainName(factory ? GST_OBJECT_NAME(factory) : "");
}

bool isVideoDecoder(GstElementFactory *factory)
{
    return factory &&
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE);
}

bool leadsOnlyTo(GstPad *pad, std::string_view factory)
{
    return walk(pad, [&](const Neighbour &next) { return factoryNameOf(next.element) == factory; });
}

bool leadsToAny(GstPad *pad, std::initializer_list<std::string_view> factories)
{
    bool isFound = false;
    walk(pad, [&](const Neighbour &next) {
        return isFound |= std::ranges::count(factories, factoryNameOf(next.element)) > 0;
    });
    return isFound;
}

ObjectPtr<GstElement> pipelineOf(GstElement *element)
{
    ObjectPtr<GstElement> outermost(GST_ELEMENT(gst_object_ref(element)));
    while (GstObject *parent = gst_object_get_parent(GST_OBJECT(outermost.get())))
        outermost.reset(GST_ELEMENT(parent));
    return outermost;
}

} // namespace onnxinfer::gst
