#include "pipelines/server/support/parameter_sets.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

constexpr std::string_view kStartCode("\0\0\1", 3);
constexpr size_t kMostSets = 64;
constexpr size_t kLongestSet = 4096;

/// Takes the first NAL unit off `rest`, with the length or start code before it.
std::string_view takeUnit(std::string_view &rest, size_t lengthBytes)
{
    size_t size = 0;
    if (lengthBytes == 0) {
        rest.remove_prefix(std::min(rest.find(kStartCode), rest.size()));
        size = rest.find(kStartCode, kStartCode.size());
    } else {
        for (const unsigned char byte : rest.substr(0, lengthBytes))
            size = size << 8 | byte;
        size += lengthBytes;
    }
    const std::string_view unit = rest.substr(0, size);
    rest.remove_prefix(unit.size());
    return unit;
}

} // namespace

void ParameterSets::setFormat(const GstCaps *caps)
{
    const GstStructure *format = gst_caps_get_structure(caps, 0);
    codec_ = gst_structure_has_name(format, "video/x-h264")   ? Codec::H264
             : gst_structure_has_name(format, "video/x-h265") ? Codec::H265
                                                              : Codec::Other;
    lengthBytes_ = 0;
    const GValue *record = gst_structure_get_value(format, "codec_data");
    if (!record || G_VALUE_TYPE(record) != GST_TYPE_BUFFER ||
        g_strcmp0(gst_structure_get_string(format, "stream-format"), "byte-stream") == 0)
        return;
    // The record of ISO/IEC 14496-15. Its sets are newer than those that were saved.
    const size_t lengthSizeOffset = codec_ == Codec::H264 ? 4 : 21;
    uint8_t lengthSize = 3;
    gst_buffer_extract(gst_value_get_buffer(record), lengthSizeOffset, &lengthSize, 1);
    lengthBytes_ = (lengthSize & 3) + 1;
    saved_.clear();
}

bool ParameterSets::isParameterSet(std::string_view unit) const
{
    enum : uint8_t { H264Sequence = 7, H264Picture = 8, H265Video = 32, H265Picture = 34 };
    const size_t start = lengthBytes_ > 0 ? lengthBytes_ : kStartCode.size();
    if (unit.size() <= start || unit.size() > kLongestSet)
        return false;
    const auto header = uint8_t(unit[start]);
    if (codec_ == Codec::H264)
        return (header & 0x1f) == H264Sequence || (header & 0x1f) == H264Picture;
    return header >> 1 >= H265Video && header >> 1 <= H265Picture;
}

void ParameterSets::saveFrom(GstBuffer *frame)
{
    if (codec_ == Codec::Other)
        return;
    std::string bytes(gst_buffer_get_size(frame), '\0');
    gst_buffer_extract(frame, 0, bytes.data(), bytes.size());
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::string_view unit = takeUnit(rest, lengthBytes_);
        if (!isParameterSet(unit))
            continue;
        std::erase(saved_, unit);
        saved_.emplace_back(unit);
        if (saved_.size() > kMostSets)
            saved_.erase(saved_.begin());
    }
}

void ParameterSets::prependTo(GstBuffer *keyFrame)
{
    if (saved_.empty())
        return;
    std::string sets;
    for (const std::string &set : take())
        sets += set;
    const BufferPtr holder(gst_buffer_new_memdup(sets.data(), sets.size()));
    gst_buffer_prepend_memory(keyFrame, gst_buffer_get_all_memory(holder.get()));
}

} // namespace onnxinfer::server
