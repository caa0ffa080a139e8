#include "pipelines/server/support/picture.h"

#include "engine/vision/convert/converter.h"
#include "gst/core/unpacking.h"

#include <turbojpeg.h>

#include <cmath>

namespace onnxinfer::server {
namespace {

constexpr int kJpegQuality = 80;

std::string compressed(const std::vector<uint8_t> &rgb, int width, int height)
{
    const Handle<void, tjDestroy> compressor(tjInitCompress());
    unsigned char *bytes = nullptr;
    unsigned long size = 0;
    const int status = tjCompress2(compressor.get(), rgb.data(), width, 0, height, TJPF_RGB, &bytes,
                                   &size, TJSAMP_420, kJpegQuality, 0);
    const Handle<unsigned char, tjFree> owner(bytes);
    require(status == 0, "cannot make a JPEG: {}", tjGetErrorStr2(compressor.get()));
    return {reinterpret_cast<const char *>(bytes), size};
}

} // namespace

Picture::Picture(const Frame &frame, vision::Orientation orientation)
    : buffer_(isOnLoan(frame.buffer) ? gst_buffer_copy_deep(frame.buffer)
                                     : gst_buffer_ref(frame.buffer)),
      caps_(gst::ref(frame.caps)), orientation_(orientation)
{
}

std::string Picture::toJpeg(int longestSide) const
{
    const gst::ReadableFrame readable(caps_.get(), buffer_.get());
    const vision::Frame frame = readable.pixels();
    const vision::Rect picture = readable.picture();

    const double shownWidth = picture.width * frame.pixelAspect;
    const double zoom = std::min(1.0, longestSide / std::max<double>(shownWidth, picture.height));
    int width = std::max(1, int(std::lround(shownWidth * zoom)));
    int height = std::max(1, int(std::lround(picture.height * zoom)));
    if (swapsAxes(orientation_))
        std::swap(width, height);
    // Down to half the size, the quicker resize leaves out no pixel either.
    const auto resize = zoom < 0.5 ? vision::Resize::BilinearAntialias : vision::Resize::Bilinear;

    // Fresh memory would cost more than the conversion.
    thread_local vision::Converter converter;
    thread_local std::vector<uint8_t> rgb;
    rgb.resize(size_t(width) * height * 3 + kTensorSlack);
    converter.convert(
        frame, picture, orientation_, {.fit = vision::Fit::Stretch, .resize = resize, .scale = 1},
        {DataType::UInt8, width, height, 3, true}, reinterpret_cast<std::byte *>(rgb.data()));
    return compressed(rgb, width, height);
}

} // namespace onnxinfer::server
