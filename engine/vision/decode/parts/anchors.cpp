#include "engine/vision/decode/parts/anchors.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"

#include <charconv>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// "16", "10x13", or "32/4" for a dense one.
std::optional<AnchorSize> parseAnchorSize(std::string_view word)
{
    AnchorSize size;
    auto parsed = std::from_chars(word.begin(), word.end(), size.width);
    size.height = size.width;
    if (parsed.ec == std::errc() && parsed.ptr != word.end() && *parsed.ptr == 'x')
        parsed = std::from_chars(parsed.ptr + 1, word.end(), size.height);
    if (parsed.ec == std::errc() && parsed.ptr != word.end() && *parsed.ptr == '/')
        parsed = std::from_chars(parsed.ptr + 1, word.end(), size.density);
    const bool sound = size.density >= 1 && size.density <= 16 && parsed.ec == std::errc() &&
                       parsed.ptr == word.end() && size.width > 0 && size.height > 0 &&
                       std::isfinite(size.width + size.height);
    return sound ? std::optional(size) : std::nullopt;
}

/// By the head key `anchors`: "10x13,16x30;30,61" has two levels, and the second's are square.
std::vector<std::vector<AnchorSize>> statedAnchorSizes(const Settings &settings)
{
    const std::string text = settings.text("anchors").value_or("");
    std::vector<std::vector<AnchorSize>> levels;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(';', start), text.size());
        std::vector<AnchorSize> &sizes = levels.emplace_back();
        const auto words = splitList(std::string_view(text).substr(start, end - start));
        for (const std::string &word : words) {
            if (const auto size = parseAnchorSize(word))
                sizes.push_back(*size);
        }
        if (words.empty() || sizes.size() != words.size()) {
            settings.refuse("anchors", "but must give sizes in pixels, with a semicolon between "
                                       "strides, such as 16,32;64,128 or 10x13,16x30;30x61,62x45");
        }
        start = end + 1;
    }
    return levels;
}

} // namespace

std::vector<AnchorLevel> anchorLevels(const ModelDescription &model, const Settings &settings)
{
    std::vector<std::vector<AnchorSize>> sizes = statedAnchorSizes(settings);
    if (sizes.empty())
        return {};
    std::vector<int> strides = statedStrides(settings);
    if (strides.empty()) {
        strides = {8, 16, 32, 64, 128, 256, 512};
        strides.resize(std::min(strides.size(), sizes.size()));
    }
    if (strides.size() != sizes.size()) {
        settings.refuse("anchors", fmt::format("which is for {} strides, but there are {}; give "
                                               "strides a number for each part between semicolons",
                                               sizes.size(), strides.size()));
    }
    const bool roundsDown = settings.choice<bool>("grid-rounding").value_or(false);
    std::vector<AnchorLevel> levels;
    levels.reserve(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i)
        levels.push_back({Grid(model, strides[i], roundsDown), std::move(sizes[i])});
    return levels;
}

int64_t anchorCount(std::span<const AnchorLevel> levels)
{
    int64_t count = 0;
    for (const auto &[grid, sizes] : levels) {
        for (const AnchorSize &size : sizes)
            count += grid.count() * size.density * size.density;
    }
    return count;
}

std::vector<Anchor> placeAnchors(const ModelDescription &model, const Settings &settings)
{
    const bool even = settings.choice<bool>("anchor-spacing").value_or(false);
    const float offset = cellOffsetOr(settings, 0.5f);
    const AnchorSize input{float(model.inputWidth), float(model.inputHeight)};
    const AnchorSize most =
        settings.inForce<bool>("anchor-clip") ? input : AnchorSize{INFINITY, INFINITY};

    std::vector<Anchor> anchors;
    for (const auto &[grid, sizes] : anchorLevels(model, settings)) {
        const float stepX = even ? input.width / float(grid.columns) : float(grid.stride);
        const float stepY = even ? input.height / float(grid.rows) : float(grid.stride);
        for (int i = 0; i < grid.count(); ++i) {
            const Cell cell = grid.cell(i);
            for (const auto [width, height, density] : sizes) {
                const auto within = [&, parts = density](int part) {
                    return parts > 1 ? float(part) / float(parts) : offset;
                };
                for (int k = 0; k < density * density; ++k) {
                    anchors.push_back(
                        {{(float(cell.column) + within(k % density)) * stepX,
                          (float(cell.row) + within(k / density)) * stepY},
                         {std::min(width, most.width), std::min(height, most.height)}});
                }
            }
        }
    }
    return anchors;
}

} // namespace onnxinfer::vision
