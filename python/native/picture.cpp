#include "python/native/picture.h"

#include "engine/vision/convert/converter.h"
#include "gst/protocol/frame_copy.h"

namespace onnxinfer::python {

Picture::Picture(gst::BufferPtr buffer, const GstVideoInfo &info, vision::Orientation orientation)
    : info_(info), orientation_(orientation), buffer_(std::move(buffer))
{
}

vision::Affine Picture::toUpright() const
{
    // On a picture of one pixel, the turn has no rounding in it.
    vision::Affine turn = fromUprightFractions(orientation_, 1, 1).inverse();
    turn.x0 *= float(width());
    turn.y0 *= float(height());
    return turn;
}

Tensor Picture::rgb()
{
    const std::scoped_lock lock(mutex_);
    if (!buffer_)
        return rgb_;

    thread_local vision::Converter converter;
    const ImageFormat format{
        .element = DataType::UInt8, .width = width(), .height = height(), .interleaved = true};
    rgb_ = Tensor::toFill({format.element, {format.height, format.width, format.channels}});
    converter.convert(gst::MappedFrame(info_, buffer_.get(), GST_MAP_READ).pixels(),
                      gst::frameWindow(info_, buffer_.get()).picture, orientation_,
                      {.fit = vision::Fit::Stretch, .scale = 1}, format, rgb_.bytes());
    buffer_.reset();
    isBorrowed_ = false;
    return rgb_;
}

void Picture::giveBack()
{
    const std::scoped_lock lock(mutex_);
    if (!isBorrowed_)
        return;
    gst::BufferPool ownMemory;
    buffer_ = gst::plainCopy(info_, buffer_.get(), ownMemory);
    isBorrowed_ = false;
}

} // namespace onnxinfer::python
