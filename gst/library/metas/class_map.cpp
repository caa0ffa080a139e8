#include "gst/library/metas/class_map.h"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace onnxinfer::gst {
namespace {

constexpr size_t kPixelValues = 256;
constexpr float kUnknownConfidence = -1;

/// With its ten colours, segmentationoverlay leaves every eleventh value transparent.
bool isShownByOverlay(size_t value)
{
    return value % 11 != 0;
}

/// The labels of the values from 0 to that of `label`, or all of them if none is left for it.
std::vector<GQuark> labelsUpTo(GQuark label)
{
    static std::mutex mutex;
    static std::array<GQuark, kPixelValues> given{};
    const std::scoped_lock lock(mutex);
    for (size_t value = 0; value < given.size(); ++value) {
        if (given[value] == 0)
            given[value] = isShownByOverlay(value) ? label : g_quark_from_string("background");
        if (isShownByOverlay(value) && given[value] == label)
            return {given.begin(), given.begin() + ptrdiff_t(value) + 1};
    }
    return {given.begin(), given.end()};
}

} // namespace

ClassMap::ClassMap(const vision::Rect &area)
    : labels{g_quark_from_string("background")}, confidences{kUnknownConfidence}, area_(area),
      pixels_(size_t(area.width) * area.height)
{
}

uint8_t ClassMap::valueFor(GQuark label)
{
    const std::vector<GQuark> known = labelsUpTo(label);
    for (size_t value = labels.size(); value < known.size(); ++value) {
        labels.push_back(known[value]);
        confidences.push_back(0);
    }
    // Without a value of its own, it borrows one that this map has no use for.
    size_t spare = 0;
    for (size_t value = 0; value < labels.size(); ++value) {
        if (isShownByOverlay(value) && labels[value] == label)
            return uint8_t(value);
        if (isShownByOverlay(value) && confidences[value] == 0)
            spare = value;
    }
    if (spare != 0)
        labels[spare] = label;
    return uint8_t(spare);
}

void ClassMap::paint(const vision::Bitmap &bitmap, GQuark label, float confidence)
{
    const uint8_t value = valueFor(label);
    if (value == 0)
        return;
    confidences[value] = confidence > 0 ? confidence : kUnknownConfidence;
    const auto [x, y, width, height] = bitmap.area;
    for (int row = 0; row < height; ++row) {
        const uint8_t *from = &bitmap.pixels[size_t(row) * width];
        uint8_t *to = &pixels_[size_t(y - area_.y + row) * area_.width + x - area_.x];
        std::transform(from, from + width, to, to,
                       [value](uint8_t inside, uint8_t old) { return inside ? value : old; });
    }
}

BufferPtr ClassMap::toBuffer() const
{
    BufferPtr buffer(gst_buffer_new_memdup(pixels_.data(), pixels_.size()));
    gsize offsets[GST_VIDEO_MAX_PLANES] = {};
    gint strides[GST_VIDEO_MAX_PLANES] = {area_.width};
    gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8,
                                   area_.width, area_.height, 1, offsets, strides);
    return buffer;
}

} // namespace onnxinfer::gst
