#include "pipelines/server/support/picture.h"

#include "gst/core/video.h"

#include <opencv2/imgproc.hpp>
#include <turbojpeg.h>

namespace onnxinfer::server {
namespace {

constexpr int kJpegQuality = 80;

/// Into `pixels`, at the size that they are stored in.
void convertToBgrx(const GstVideoInfo &info, GstBuffer *buffer, cv::Mat &pixels)
{
    gst::MappedFrame from(info, buffer, GST_MAP_READ);
    GstVideoInfo stored = from.get()->info;
    stored.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    GstVideoInfo wanted;
    gst_video_info_set_format(&wanted, GST_VIDEO_FORMAT_BGRx, stored.width, stored.height);
    wanted.fps_n = stored.fps_n;
    wanted.fps_d = stored.fps_d;
    const Handle<GstVideoConverter, gst_video_converter_free> converter(
        gst_video_converter_new(&stored, &wanted, nullptr));
    require(converter != nullptr, "cannot make a picture of {}", GST_VIDEO_INFO_NAME(&info));

    pixels.create(stored.height, stored.width, CV_8UC4);
    const BufferPtr holder(gst_buffer_new_wrapped_full({}, pixels.data, wanted.size, 0, wanted.size,
                                                       nullptr, nullptr));
    gst_video_converter_frame(converter.get(), from.get(),
                              gst::MappedFrame(wanted, holder.get(), GST_MAP_WRITE).get());
}

cv::Mat fitted(const cv::Mat &pixels, double pixelAspect, int longestSide)
{
    const double width = pixels.cols * pixelAspect;
    const double factor = std::min(1.0, longestSide / std::max<double>(width, pixels.rows));
    const cv::Size size(std::max(1, cvRound(width * factor)),
                        std::max(1, cvRound(pixels.rows * factor)));
    // Halving is quick, and then bilinear sampling leaves out no pixel.
    cv::Mat result = pixels;
    while (result.cols >= 2 * size.width && result.rows >= 2 * size.height)
        cv::resize(result, result, {result.cols / 2, result.rows / 2});
    if (result.size() != size)
        cv::resize(result, result, size);
    return result;
}

cv::Mat upright(const cv::Mat &pixels, vision::Orientation orientation)
{
    if (orientation == vision::Orientation::Identity)
        return pixels;
    const cv::Size size =
        swapsAxes(orientation) ? cv::Size(pixels.rows, pixels.cols) : pixels.size();
    // From one pixel's number to another's, where the map is between their corners.
    const vision::Affine map = fromUprightFractions(orientation, pixels.cols, pixels.rows)(
        vision::Affine{.xx = 1.f / float(size.width),
                       .x0 = 0.5f / float(size.width),
                       .yy = 1.f / float(size.height),
                       .y0 = 0.5f / float(size.height)});
    cv::Mat result;
    cv::warpAffine(pixels, result,
                   cv::Matx23f(map.xx, map.xy, map.x0 - 0.5f, map.yx, map.yy, map.y0 - 0.5f), size,
                   int(cv::INTER_NEAREST) | int(cv::WARP_INVERSE_MAP), cv::BORDER_REPLICATE);
    return result;
}

std::string compressed(const cv::Mat &pixels)
{
    const Handle<void, tjDestroy> compressor(tjInitCompress());
    unsigned char *bytes = nullptr;
    unsigned long size = 0;
    const int status =
        tjCompress2(compressor.get(), pixels.data, pixels.cols, int(pixels.step), pixels.rows,
                    TJPF_BGRX, &bytes, &size, TJSAMP_420, kJpegQuality, 0);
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
    const GstVideoInfo info = gst::parseVideoCaps(caps_.get());
    // Fresh memory would cost more than the conversion.
    thread_local cv::Mat whole;
    convertToBgrx(info, buffer_.get(), whole);
    const auto [x, y, width, height] = gst::frameWindow(info, buffer_.get()).picture;
    const double pixelAspect = info.par_n > 0 ? double(info.par_n) / info.par_d : 1;
    return compressed(
        upright(fitted(whole({x, y, width, height}), pixelAspect, longestSide), orientation_));
}

} // namespace onnxinfer::server
