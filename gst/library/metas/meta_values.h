// How results are put in the standard metas, which know only whole pixels and names.
#pragma once

#include "engine/vision/results/results.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace onnxinfer::gst {

/// The nearest whole pixels, at least one each way, in a buffer whose picture is `picture`.
inline vision::Rect wholePixels(const vision::Box &box, const vision::Rect &picture)
{
    const auto nearest = [](float position) {
        return std::isnan(position) ? 0 : int(std::round(std::clamp(position, -0x1p24f, 0x1p24f)));
    };
    const int x = nearest(box.x);
    const int y = nearest(box.y);
    return {picture.x + x, picture.y + y, std::max(nearest(box.x + box.w) - x, 1),
            std::max(nearest(box.y + box.h) - y, 1)};
}

/// A class without a name goes by its number.
inline GQuark labelQuark(const vision::Classification &kind)
{
    const bool numbered = kind.label.empty() && kind.classId >= 0;
    return g_quark_from_string((numbered ? std::to_string(kind.classId) : kind.label).c_str());
}

/// What another element says, as a class of ours. It has no model, and no number.
inline vision::Classification foreignClass(const char *label, double score)
{
    return {.label = label ? label : "",
            .classId = -1,
            .score = std::isnan(score) ? 0 : float(std::clamp(score, 0.0, 1.0))};
}

/// Those of `classes` that are not among the `written`.
inline std::vector<vision::Classification> without(std::vector<vision::Classification> classes,
                                                   std::span<const vision::Classification> written)
{
    for (const vision::Classification &old : written) {
        const auto same = std::ranges::find_if(classes, [&](const vision::Classification &kind) {
            return foreignClass(nullptr, kind.score).score == old.score &&
                   labelQuark(kind) == labelQuark(old);
        });
        if (same != classes.end())
            classes.erase(same);
    }
    return classes;
}

} // namespace onnxinfer::gst
