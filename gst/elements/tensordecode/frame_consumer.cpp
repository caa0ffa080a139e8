#include "gst/elements/tensordecode/frame_consumer.h"

#include "gst/core/caps_features.h"
#include "gst/core/frame_sharing.h"
#include "gst/protocol/frame_copy.h"

namespace onnxinfer::gst {

void FrameConsumer::setCaps(GstCaps *source)
{
    takesSourceMemory_ = (isInSystemMemory(source) && !storedFormatOf(source)) ||
                         !gst_caps_is_empty(CapsPtr(gst_pad_peer_query_caps(pad_, source)).get());
    CapsPtr caps = takesSourceMemory_ ? ref(source) : plainFormsOf(source);
    // The tensors' shapes alone may change with every frame.
    if (!caps_ || !gst_caps_is_equal(caps_.get(), caps.get()))
        answer_.reset();
    caps_ = std::move(caps);
}

GstQuery *FrameConsumer::ask(bool needPool)
{
    gst_pad_check_reconfigure(pad_);
    answer_.reset(gst_query_new_allocation(caps_.get(), needPool));
    gst_pad_peer_query(pad_, answer_.get());
    return answer_.get();
}

BufferPtr FrameConsumer::adapt(const GstVideoInfo &info, BufferPtr frame, const Domain &domain,
                               const StoredFormat *stored)
{
    // Whoever takes such frames was asked for the metas that they need.
    if (takesSourceMemory_ && (stored || !isInSystemMemory(caps_.get())))
        return writableFrame(std::move(frame));
    frame = mappable({info, frame.get(), domain, stored});
    const bool readable =
        (!needsVideoMeta(info, frame.get()) || takes(GST_VIDEO_META_API_TYPE)) &&
        (!needsCropMeta(info, frame.get()) || takes(GST_VIDEO_CROP_META_API_TYPE));
    return readable ? writableFrame(std::move(frame)) : plainCopy(info, frame.get(), copies_);
}

bool FrameConsumer::takes(GType meta)
{
    if (!answer_ || gst_pad_needs_reconfigure(pad_))
        ask(false);
    return gst_query_find_allocation_meta(answer_.get(), meta, nullptr);
}

} // namespace onnxinfer::gst
