#include "gst/inference/frame_consumer.h"

#include "gst/link/frame_copy.h"

namespace onnxinfer::gst {

void FrameConsumer::setCaps(GstCaps *caps)
{
    // The tensors' shapes alone may change with every frame.
    if (!caps_ || !gst_caps_is_equal(caps_.get(), caps))
        answer_.reset();
    caps_ = ref(caps);
}

GstQuery *FrameConsumer::ask(bool needPool)
{
    gst_pad_check_reconfigure(pad_);
    answer_.reset(gst_query_new_allocation(caps_.get(), needPool));
    gst_pad_peer_query(pad_, answer_.get());
    return answer_.get();
}

BufferPtr FrameConsumer::adapt(const GstVideoInfo &info, BufferPtr frame)
{
    const bool readable =
        (!needsVideoMeta(info, frame.get()) || takes(GST_VIDEO_META_API_TYPE)) &&
        (!needsCropMeta(info, frame.get()) || takes(GST_VIDEO_CROP_META_API_TYPE));
    return readable ? makeWritable(std::move(frame)) : plainCopy(info, frame.get(), copies_);
}

bool FrameConsumer::takes(GType meta)
{
    if (!answer_ || gst_pad_needs_reconfigure(pad_))
        ask(false);
    return gst_query_find_allocation_meta(answer_.get(), meta, nullptr);
}

} // namespace onnxinfer::gst
