#include "gst/library/metas/exif.h"

#include "engine/base/file.h"
#include "gst/core/cpp_meta.h"
#include "gst/core/neighbours.h"
#include "gst/core/orientation_tags.h"
#include "gst/core/video.h"

#include <gst/tag/tag.h>

#include <mutex>

namespace onnxinfer::gst {
namespace {

using namespace std::string_view_literals;

/// A JPEG's coded pixels cannot hold its signature. A thumbnail does, but lies inside a segment.
constexpr std::string_view kJpegStart = "\xff\xd8\xff";
constexpr std::string_view kPngStart = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr size_t kSegmentHead = 4;
constexpr size_t kChunkHead = 8;
constexpr size_t kWebpHead = 12;
constexpr size_t kLongestExif = size_t{1} << 20;
constexpr size_t kMostPictures = 1024;

bool startsWebp(std::string_view bytes)
{
    return bytes.size() >= kWebpHead && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP";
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
    ExifScanner scanner_;
    bool hasTagged_ = false;
};

} // namespace

void ExifScanner::read(std::string_view bytes)
{
    const bool isAfresh = startsWebp(bytes) || bytes.starts_with(kPngStart) ||
                          (format_ == Format::Unknown && bytes.starts_with(kJpegStart));
    // Whatever was not decoded by now never will be.
    if (isAfresh)
        *this = {};
    while (!bytes.empty()) {
        size_t count = 0;
        if (format_ == Format::Unknown) {
            count = seekPicture(bytes);
        } else if (toSkip_ > 0) {
            count = std::min(toSkip_, bytes.size());
            toSkip_ -= count;
        } else {
            count = std::min(wanted_ - held_.size(), bytes.size());
            held_ += bytes.substr(0, count);
            if (held_.size() == wanted_)
                format_ == Format::Jpeg ? readJpegSegment() : readChunk();
        }
        bytes.remove_prefix(count);
    }
}

vision::Orientation ExifScanner::takeOrientation()
{
    if (pictures_.empty())
        return vision::Orientation::Identity;
    const auto orientation = pictures_.front();
    pictures_.pop_front();
    return orientation.value_or(vision::Orientation::Identity);
}

size_t ExifScanner::seekPicture(std::string_view bytes)
{
    const auto begin = [&](Format format, size_t head) {
        format_ = format;
        want(head);
        if (pictures_.size() == kMostPictures)
            pictures_.pop_front();
        pictures_.emplace_back();
    };
    if (startsWebp(bytes) || bytes.starts_with(kPngStart)) {
        begin(startsWebp(bytes) ? Format::Webp : Format::Png, kChunkHead);
        return format_ == Format::Webp ? kWebpHead : kPngStart.size();
    }

    // A signature may lie across two pieces.
    const size_t earlier = held_.size();
    const size_t across = (held_ += bytes.substr(0, 2)).find(kJpegStart);
    const size_t start = across != std::string::npos ? across : bytes.find(kJpegStart);
    if (start == std::string::npos) {
        if (bytes.size() > 2)
            held_ = bytes.substr(bytes.size() - 2);
        held_.erase(0, held_.size() - std::min<size_t>(held_.size(), 2));
        return bytes.size();
    }
    begin(Format::Jpeg, kSegmentHead);
    held_ = "\xff";
    return start + kJpegStart.size() - (across != std::string::npos ? earlier : 0);
}

void ExifScanner::readJpegSegment()
{
    // Markers may be padded.
    if (held_.starts_with("\xff\xff")) {
        held_.erase(0, 1);
        return;
    }
    const size_t length = std::max<size_t>(2 + GST_READ_UINT16_BE(&held_[2]), kSegmentHead);
    const bool mayBeExif = held_.starts_with("\xff\xe1");
    if (mayBeExif && held_.size() < length) {
        wanted_ = length;
        return;
    }
    if (mayBeExif && std::string_view(held_).substr(kSegmentHead).starts_with(kExifPrefix))
        readExif(std::string_view(held_).substr(kSegmentHead));
    // The pixels follow the start of a scan.
    if (!held_.starts_with('\xff') || held_[1] == '\xda')
        format_ = Format::Unknown;
    want(kSegmentHead, length - held_.size());
}

void ExifScanner::readChunk()
{
    const bool isPng = format_ == Format::Png;
    const std::string type = held_.substr(isPng ? 4 : 0, 4);
    const size_t length = isPng ? GST_READ_UINT32_BE(held_.data()) : GST_READ_UINT32_LE(&held_[4]);
    const bool isExif = type == (isPng ? "eXIf" : "EXIF") && length <= kLongestExif;
    if (isExif && held_.size() < kChunkHead + length) {
        wanted_ = kChunkHead + length;
        return;
    }
    if (isExif)
        readExif(std::string_view(held_).substr(kChunkHead));
    // A checksum follows, or else padding to an even length.
    want(kChunkHead, (isExif ? 0 : length) + (isPng ? 4 : length % 2));
}

void ExifScanner::readExif(std::string_view payload)
{
    payload.remove_prefix(payload.starts_with(kExifPrefix) ? kExifPrefix.size() : 0);
    if (pictures_.empty() || pictures_.back() || payload.empty())
        return;
    const BufferPtr buffer(gst_buffer_new_memdup(payload.data(), payload.size()));
    if (const MiniObjectPtr<GstTagList> tags{
            gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get())})
        pictures_.back() = orientationIn(tags.get());
}

void ExifScanner::want(size_t count, size_t afterSkipping)
{
    held_.clear();
    wanted_ = count;
    toSkip_ = afterSkipping;
}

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
