#include "gst/inference/jpeg_orientation.h"

#include "engine/base/file.h"
#include "gst/core/neighbours.h"
#include "gst/inference/orientation_tags.h"

#include <gst/tag/tag.h>

#include <deque>
#include <mutex>

namespace onnxinfer::gst {
namespace {

using namespace std::string_view_literals;

/// Finds each picture's EXIF in a stream of JPEGs, which may come in any pieces.
class JpegHeaders {
public:
    void read(std::string_view bytes)
    {
        // Whatever was not decoded by now never will be.
        if (!isInHeader_ && bytes.starts_with(kStart))
            pictures_.clear();
        while (!bytes.empty()) {
            if (!isInHeader_) {
                bytes.remove_prefix(skipToHeader(bytes));
                continue;
            }
            const size_t count = std::min(bytes.size(), lengthOfSegment() - segment_.size());
            segment_ += bytes.substr(0, count);
            bytes.remove_prefix(count);
            interpret();
        }
    }

    /// Of the picture that is decoded next. Identity if it does not say.
    vision::Orientation takeOrientation()
    {
        if (pictures_.empty())
            return vision::Orientation::Identity;
        const auto orientation = pictures_.front();
        pictures_.pop_front();
        return orientation.value_or(vision::Orientation::Identity);
    }

private:
    /// Coded pixels cannot hold it. A thumbnail does, but lies inside a segment.
    static constexpr std::string_view kStart = "\xff\xd8\xff";
    static constexpr size_t kMostPictures = 1024;
    static constexpr size_t kMarkerAndLength = 4;

    /// Returns how many bytes it has dealt with.
    size_t skipToHeader(std::string_view bytes)
    {
        // `segment_` has the last bytes of the piece before.
        const size_t earlier = segment_.size();
        const size_t across = (segment_ += bytes.substr(0, kStart.size() - 1)).find(kStart);
        const size_t within = across == std::string::npos ? bytes.find(kStart) : 0;
        if (within == std::string::npos) {
            if (bytes.size() >= kStart.size())
                segment_ = bytes.substr(bytes.size() - 2);
            segment_.erase(0, segment_.size() - std::min<size_t>(segment_.size(), 2));
            return bytes.size();
        }
        isInHeader_ = true;
        segment_ = "\xff";
        if (pictures_.size() == kMostPictures)
            pictures_.pop_front();
        pictures_.emplace_back();
        return (across == std::string::npos ? within + kStart.size()
                                            : across + kStart.size() - earlier);
    }

    size_t lengthOfSegment() const
    {
        return segment_.size() < kMarkerAndLength
                   ? kMarkerAndLength
                   : std::max<size_t>(2 + GST_READ_UINT16_BE(&segment_[2]), kMarkerAndLength);
    }

    void interpret()
    {
        // Markers may be padded.
        while (segment_.starts_with("\xff\xff"sv))
            segment_.erase(0, 1);
        if (segment_.size() < lengthOfSegment())
            return;
        constexpr std::string_view exif = "Exif\0\0"sv;
        const std::string_view body = std::string_view(segment_).substr(kMarkerAndLength);
        if (segment_.starts_with("\xff\xe1"sv) && body.starts_with(exif) && !pictures_.empty() &&
            !pictures_.back())
            readExif(body.substr(exif.size()));
        // The pixels follow the start of a scan.
        isInHeader_ = segment_.starts_with('\xff') && segment_[1] != '\xda';
        segment_.clear();
    }

    void readExif(std::string_view tiff)
    {
        const BufferPtr buffer(gst_buffer_new_memdup(tiff.data(), tiff.size()));
        if (const TagsPtr tags{gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get())})
            pictures_.back() = orientationIn(tags.get());
    }

    bool isInHeader_ = false;
    std::string segment_;
    std::deque<std::optional<vision::Orientation>> pictures_;
};

/// It belongs to its decoder, which gives each picture before it takes the next.
class JpegWatch {
public:
    static void attachTo(GstElement *element) noexcept
    try {
        GstElementFactory *factory = gst_element_get_factory(element);
        const CapsPtr jpeg(gst_caps_new_empty_simple("image/jpeg"));
        if (!factory || GST_IS_BIN(element) ||
            !gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER) ||
            !gst_element_factory_can_sink_any_caps(factory, jpeg.get()))
            return;
        const ObjectPtr<GstPad> input(gst_element_get_static_pad(element, "sink"));
        const ObjectPtr<GstPad> output(gst_element_get_static_pad(element, "src"));
        auto watch = std::make_unique<JpegWatch>();
        const auto release = [](void *own) { delete static_cast<JpegWatch *>(own); };
        if (!input || !output ||
            !g_object_replace_data(G_OBJECT(element), "onnxinfer-jpeg-watch", nullptr, watch.get(),
                                   release, nullptr))
            return;
        JpegWatch *attached = watch.release();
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
            auto &watch = *static_cast<JpegWatch *>(data);
            if (GST_PAD_IS_SINK(pad)) {
                const MappedBuffer mapped(gst_pad_probe_info_get_buffer(info), GST_MAP_READ);
                watch.read(
                    {reinterpret_cast<char *>(mapped.bytes().data()), mapped.bytes().size()});
            } else if (const auto orientation = watch.takeOrientation()) {
                tagWith(pad, *orientation);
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
        headers_.read(bytes);
    }

    /// Nothing until a picture has needed turning, since a container's tag then holds.
    std::optional<vision::Orientation> takeOrientation()
    {
        const std::scoped_lock lock(mutex_);
        const vision::Orientation next = headers_.takeOrientation();
        hasTagged_ |= next != vision::Orientation::Identity;
        return hasTagged_ ? std::optional(next) : std::nullopt;
    }

    std::mutex mutex_; // Guards what follows.
    JpegHeaders headers_;
    bool hasTagged_ = false;
};

} // namespace

void tagJpegOrientations(GstElement *element)
{
    const ObjectPtr<GstElement> pipeline = pipelineOf(element);
    if (!GST_IS_BIN(pipeline.get()))
        return;
    if (g_object_replace_data(G_OBJECT(pipeline.get()), "onnxinfer-tags-jpegs", nullptr,
                              pipeline.get(), nullptr, nullptr)) {
        void (*onAdded)(GstBin *, GstBin *, GstElement *) =
            [](GstBin *, GstBin *, GstElement *added) { JpegWatch::attachTo(added); };
        g_signal_connect(pipeline.get(), "deep-element-added", G_CALLBACK(onAdded), nullptr);
    }
    for (const auto &member : collect<GstElement>(gst_bin_iterate_recurse(GST_BIN(pipeline.get()))))
        JpegWatch::attachTo(member.get());
}

} // namespace onnxinfer::gst
