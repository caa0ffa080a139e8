#include "gst/library/metas/exif.h"

#include "engine/base/file.h"
#include "engine/vision/exif_scanner.h"
#include "gst/core/cpp_meta.h"
#include "gst/core/neighbours.h"
#include "gst/core/orientation_tags.h"
#include "gst/core/video.h"

#include <gst/tag/tag.h>

#include <mutex>

namespace onnxinfer::gst {
namespace {

std::optional<vision::Orientation> orientationInExif(std::string_view tiff)
{
    const BufferPtr buffer(gst_buffer_new_memdup(tiff.data(), tiff.size()));
    const MiniObjectPtr<GstTagList> tags(
        gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get()));
    return tags ? orientationIn(tags.get()) : std::nullopt;
}

/// It goes with its frame, which an element such as videorate lets the next frame's tag overtake.
struct ExifTraits {
    using Value = vision::Orientation;
    static constexpr const char *kApiName = "OnnxInferExifMetaAPI";
    static constexpr const char *kName = "OnnxInferExifMeta";
    static constexpr const char *kTags[] = {nullptr};

    static bool transform(Value & /*value*/, GstBuffer * /*source*/, GQuark /*type*/,
                          void * /*data*/)
    {
        return true;
    }
};

/// It belongs to its decoder, which gives each picture before it takes the next.
class ExifWatch {
public:
    static void attachTo(GstElement *element) noexcept
    try {
        GstElementFactory *factory = gst_element_get_factory(element);
        const CapsPtr photos(gst_caps_from_string("image/jpeg; image/png; image/webp"));
        if (!factory || GST_IS_BIN(element) ||
            !gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER) ||
            !gst_element_factory_can_sink_any_caps(factory, photos.get()))
            return;
        const ObjectPtr<GstPad> input(gst_element_get_static_pad(element, "sink"));
        const ObjectPtr<GstPad> output(gst_element_get_static_pad(element, "src"));
        auto watch = std::make_unique<ExifWatch>();
        const auto release = [](void *own) { delete static_cast<ExifWatch *>(own); };
        if (!input || !output ||
            !g_object_replace_data(G_OBJECT(element), "onnxinfer-exif-watch", nullptr, watch.get(),
                                   release, nullptr))
            return;
        ExifWatch *attached = watch.release();
        gst_pad_add_probe(output.get(), GST_PAD_PROBE_TYPE_BUFFER, probe, attached, nullptr);
        if (gst_pad_has_current_caps(input.get()))
            attached->catchUp(input.get());
        gst_pad_add_probe(input.get(), GST_PAD_PROBE_TYPE_BUFFER, probe, attached, nullptr);
    } catch (const std::exception &error) {
        GST_WARNING_OBJECT(element, "cannot follow the EXIF: %s", error.what());
    }

private:
    static GstPadProbeReturn probe(GstPad *pad, GstPadProbeInfo *info, void *data) noexcept
    {
        try {
            auto &watch = *static_cast<ExifWatch *>(data);
            if (GST_PAD_IS_SINK(pad)) {
                const MappedBuffer mapped(gst_pad_probe_info_get_buffer(info), GST_MAP_READ);
                watch.read(
                    {reinterpret_cast<char *>(mapped.bytes().data()), mapped.bytes().size()});
            } else if (const auto orientation = watch.takeOrientation()) {
                tagWith(pad, *orientation);
                info->data = gst_buffer_make_writable(gst_pad_probe_info_get_buffer(info));
                CppMeta<ExifTraits>::ensure(gst_pad_probe_info_get_buffer(info)) = *orientation;
            }
        } catch (const std::exception &error) {
            GST_WARNING_OBJECT(pad, "cannot follow the EXIF: %s", error.what());
        }
        return GST_PAD_PROBE_OK;
    }

    /// An application that adds our elements once decodebin has a pad is too late for the header.
    void catchUp(GstPad *input)
    {
        constexpr size_t longestHeader = size_t{1} << 18;
        const QueryPtr query(gst_query_new_uri());
        char *uri = nullptr;
        if (gst_pad_peer_query(input, query.get()))
            gst_query_parse_uri(query.get(), &uri);
        const StringPtr owner(uri);
        const StringPtr file(uri ? g_filename_from_uri(uri, nullptr, nullptr) : nullptr);
        if (!file || !g_file_test(file.get(), G_FILE_TEST_IS_REGULAR))
            return;
        std::string header(longestHeader, '\0');
        openFile(file.get(), "picture", SIZE_MAX).read(header.data(), std::ssize(header));
        read(header);
    }

    void read(std::string_view bytes)
    {
        const std::scoped_lock lock(mutex_);
        scanner_.read(bytes);
    }

    /// Nothing until a picture has needed turning, since a container's tag then holds.
    std::optional<vision::Orientation> takeOrientation()
    {
        const std::scoped_lock lock(mutex_);
        const vision::Orientation next = scanner_.takeOrientation();
        hasTagged_ |= next != vision::Orientation::Identity;
        return hasTagged_ ? std::optional(next) : std::nullopt;
    }

    std::mutex mutex_; // Guards what follows.
    vision::ExifScanner scanner_{orientationInExif};
    bool hasTagged_ = false;
};

} // namespace

std::optional<vision::Orientation> exifOrientationOf(GstBuffer *frame)
{
    const vision::Orientation *orientation = CppMeta<ExifTraits>::find(frame);
    return orientation ? std::optional(*orientation) : std::nullopt;
}

void watchExif(GstElement *element)
{
    const ObjectPtr<GstElement> pipeline = pipelineOf(element);
    if (!GST_IS_BIN(pipeline.get()))
        return;
    if (g_object_replace_data(G_OBJECT(pipeline.get()), "onnxinfer-watches-exif", nullptr,
                              pipeline.get(), nullptr, nullptr)) {
        void (*onAdded)(GstBin *, GstBin *, GstElement *) =
            [](GstBin *, GstBin *, GstElement *added) { ExifWatch::attachTo(added); };
        g_signal_connect(pipeline.get(), "deep-element-added", G_CALLBACK(onAdded), nullptr);
    }
    for (const auto &member : collect<GstElement>(gst_bin_iterate_recurse(GST_BIN(pipeline.get()))))
        ExifWatch::attachTo(member.get());
}

} // namespace onnxinfer::gst
