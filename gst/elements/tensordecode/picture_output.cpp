#include "gst/elements/tensordecode/picture_output.h"

#include "gst/memory/memory.h"
#include "gst/protocol/frame_converter.h"

namespace onnxinfer::gst {
namespace {

GstVideoInfo pictureInfo(const vision::PictureLayout &layout, const GstVideoInfo &source)
{
    GstVideoInfo info;
    const auto format = layout.channels == 1 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB;
    require(gst_video_info_set_format(&info, format, layout.width, layout.height),
            "a picture of {}x{} is too large for a video frame", layout.width, layout.height);
    info.fps_n = source.fps_n;
    info.fps_d = source.fps_d;
    gst_util_double_to_fraction(layout.pixelAspect, &info.par_n, &info.par_d);
    return info;
}

/// Copies the metas that hold whatever becomes of the pixels, as GStreamer's video filters do.
void copyLastingMetas(GstBuffer *from, GstBuffer *to)
{
    void *state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta(from, &state)) {
        const char *const *tags = gst_meta_api_type_get_tags(meta->info->api);
        const bool lasts =
            !tags || !tags[0] || (g_str_equal(tags[0], GST_META_TAG_VIDEO_STR) && !tags[1]);
        GstMetaTransformCopy whole{FALSE, 0, gsize(-1)};
        if (lasts && meta->info->transform_func)
            meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
    }
}

} // namespace

CapsPtr standInCaps(GstPad *pad, GstCaps *source)
{
    const CapsPtr taken(gst_pad_peer_query_caps(pad, sourceVideoCaps().get()));
    if (gst_caps_is_empty(taken.get()) || gst_caps_can_intersect(taken.get(), source))
        return ref(source);
    CapsPtr caps(gst_caps_copy_nth(taken.get(), 0));
    GstStructure *fields = gst_caps_get_structure(caps.get(), 0);
    const GstVideoInfo info = parseVideoCaps(source);
    gst_structure_fixate_field_nearest_int(fields, "width", info.width);
    gst_structure_fixate_field_nearest_int(fields, "height", info.height);
    return CapsPtr(gst_caps_fixate(caps.release()));
}

PictureOutput::Picture PictureOutput::make(const SourceFrame &source,
                                           std::span<const Tensor> outputs)
{
    GstBuffer *frame = source.buffer.get();
    const vision::Rect picture = frameWindow(source.info, frame).picture;
    vision::Rect area = areaOf(source).pixels;
    area.x += picture.x;
    area.y += picture.y;
    const BufferPtr pixels = mappable(source.placed());
    const MappedFrame original(source.info, pixels.get(), GST_MAP_READ);
    const vision::PictureLayout layout =
        decoder_.prepare(original.pixels(), area, source.orientation, source.settings);

    const GstVideoInfo info = pictureInfo(layout, source.info);
    BufferPtr buffer = pool_.acquire(info.size);
    decoder_.write(
        outputs,
        reinterpret_cast<uint8_t *>(MappedBuffer(buffer.get(), GST_MAP_WRITE).bytes().data()),
        info.stride[0]);
    gst_buffer_copy_into(buffer.get(), frame, GST_BUFFER_COPY_FLAGS, 0, -1);
    gst_buffer_copy_into(buffer.get(), frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    copyLastingMetas(frame, buffer.get());

    return {std::move(buffer), CapsPtr(gst_video_info_to_caps(&info)),
            layout.fromFrame(vision::Affine{.x0 = float(picture.x), .y0 = float(picture.y)})};
}

void PictureOutput::Picture::attach(vision::Results results, GstPad *pad) const
{
    const GstVideoInfo info = parseVideoCaps(caps.get());
    const vision::Rect whole{0, 0, info.width, info.height};
    transform(results, fromFrame);
    crop(results, whole);
    writeResults(buffer.get(), std::move(results), whole, pad);
}

} // namespace onnxinfer::gst
