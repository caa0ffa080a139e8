#include "engine/vision/convert/axis_filter.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision::convert {
namespace {

/// A filter widens as the picture shrinks, so that no pixel is passed over.
double spreadOf(const Axis &axis)
{
    return std::max(std::abs(axis.step()), 1.0);
}

/// A triangle, or the Catmull-Rom spline.
double weightAt(double distance, Resize resize)
{
    if (resize != Resize::BicubicAntialias)
        return std::max(1 - distance, 0.0);
    const double beyond = std::min(distance - 2, 0.0);
    return distance < 1 ? 1 + distance * distance * (1.5 * distance - 2.5)
                        : 0.5 * (1 - distance) * beyond * beyond;
}

} // namespace

double filterReach(const Axis &axis, Resize resize)
{
    return (resize == Resize::BicubicAntialias ? 2 : 1) * spreadOf(axis);
}

void AxisFilter::prepare(const Axis &axis, Resize resize)
{
    if (axis == axis_ && resize == resize_)
        return;
    axis_ = axis;
    resize_ = resize;
    findWindows();
    weigh();
    trimSource();
}

double AxisFilter::centreOf(int index) const
{
    const double end = axis_.last + 1;
    const double stored =
        std::clamp<double>(axis_.toFrame(axis_.start + index + 0.5), axis_.first, end);
    return axis_.reversed ? end - stored : stored - axis_.first;
}

void AxisFilter::findWindows()
{
    const double reach = filterReach(axis_, resize_);
    const double length = axis_.last + 1 - axis_.first;
    const auto edge = [&](double at) { return int(std::clamp(at + 0.5, 0.0, length)); };
    auto &windows = table_.windows;
    windows.resize(axis_.count);
    int widest = 0;
    overlap_ = 0;
    for (int index = 0, oldest = 0; index < axis_.count; ++index) {
        const double centre = centreOf(index);
        windows[index] = {edge(centre - reach), edge(centre + reach)};
        widest = std::max(widest, windows[index].end - windows[index].first);
        while (windows[oldest].end <= windows[index].first)
            ++oldest;
        overlap_ = std::max(overlap_, index + 1 - oldest);
    }
    table_.taps = paddedTo(FilterTable::kTapLanes, widest);
}

void AxisFilter::weigh()
{
    const double spread = spreadOf(axis_);
    table_.weights.assign(size_t(axis_.count) * table_.taps, 0);
    for (int index = 0; index < axis_.count; ++index) {
        const auto [first, end] = table_.windows[index];
        const std::span weights(&table_.weights[size_t(index) * table_.taps], end - first);
        const double firstDistance = first + 0.5 - centreOf(index);
        double sum = 0;
        for (size_t tap = 0; tap < weights.size(); ++tap) {
            weights[tap] = float(weightAt(std::abs(firstDistance + double(tap)) / spread, resize_));
            sum += weights[tap];
        }
        // At an edge, the pixels that there are share all the weight.
        for (float &weight : weights)
            weight = float(weight / sum);
    }
}

void AxisFilter::trimSource()
{
    const int skipped = table_.windows.front().first;
    for (FilterTable::Window &window : table_.windows)
        window = {window.first - skipped, window.end - skipped};
    const auto [lastWindow, length] = table_.windows.back();
    const int first = axis_.reversed ? axis_.last + 1 - skipped - length : axis_.first + skipped;
    source_ = {.origin = double(first),
               .length = double(length),
               .reversed = axis_.reversed,
               .first = first,
               .last = first + length - 1,
               .resized = length,
               .count = lastWindow + table_.taps};
}

} // namespace onnxinfer::vision::convert
