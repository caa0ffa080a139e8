#include "gst/library/metas/scaler_borders.h"

#include "gst/core/neighbours.h"

#include <algorithm>
#include <set>

namespace onnxinfer::gst {
namespace {

/// The largest part of `to` that has the shape of `from`.
vision::Rect partOfSameShape(const GstVideoInfo &from, const GstVideoInfo &to)
{
    // The picture's width over its height, in the pixels of `to`.
    const uint64_t across = uint64_t(from.width) * from.par_n * to.par_d;
    const uint64_t down = uint64_t(from.height) * from.par_d * to.par_n;
    if (across == 0 || down == 0)
        return {0, 0, to.width, to.height};
    const auto height =
        int(std::min<uint64_t>(gst_util_uint64_scale(to.width, down, across), to.height));
    const auto width =
        int(std::min<uint64_t>(gst_util_uint64_scale(to.height, across, down), to.width));
    return {(to.width - width) / 2, (to.height - height) / 2, width, height};
}

bool carries(GstPad *pad, const GstVideoInfo &video)
{
    const CapsPtr caps(pad ? gst_pad_get_current_caps(pad) : nullptr);
    GstVideoInfo own;
    return caps && gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw") &&
           gst_video_info_from_caps(&own, caps.get()) && own.width == video.width &&
           own.height == video.height && own.par_n == video.par_n && own.par_d == video.par_d;
}

bool addsBorders(GstElement *scaler)
{
    const GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(scaler), "add-borders");
    gboolean adds = FALSE;
    if (spec && spec->value_type == G_TYPE_BOOLEAN)
        g_object_get(scaler, spec->name, &adds, nullptr);
    return adds != FALSE;
}

} // namespace

WeakPad::WeakPad(GstPad *pad)
    : reference_(new GWeakRef(), [](GWeakRef *reference) {
          g_weak_ref_clear(reference);
          delete reference;
      })
{
    g_weak_ref_init(reference_.get(), pad);
}

ObjectPtr<GstPad> WeakPad::lock() const
{
    return ObjectPtr<GstPad>(reference_ ? GST_PAD(g_weak_ref_get(reference_.get())) : nullptr);
}

std::optional<vision::Rect> placeAfterScaling(const GstVideoInfo &from, const GstVideoInfo &to,
                                              WeakPad &pad)
{
    const vision::Rect whole{0, 0, to.width, to.height};
    const vision::Rect inner = partOfSameShape(from, to);
    if (inner == whole)
        return whole;

    std::set<bool> answers;
    std::vector<WeakPad> outputs;
    if (const ObjectPtr<GstPad> start = pad.lock()) {
        walk(start.get(), [&](const Neighbour &later) {
            const ObjectPtr<GstPad> output(gst_element_get_static_pad(later.element, "src"));
            const bool isScaler =
                !GST_IS_BIN(later.element) && carries(later.pad, from) && carries(output.get(), to);
            if (isScaler) {
                answers.insert(addsBorders(later.element));
                outputs.emplace_back(output.get());
            }
            return isScaler;
        });
    }
    if (outputs.size() == 1)
        pad = outputs[0];
    if (answers.size() == 1)
        return answers.contains(true) ? inner : whole;
    // Sizes that were only rounded leave a border of a pixel at most.
    const bool isSlight = to.width - inner.width <= 2 && to.height - inner.height <= 2;
    return isSlight ? std::optional(whole) : std::nullopt;
}

} // namespace onnxinfer::gst
