// Which frames, and which objects in them, the model is to look at.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/elements/properties.h"

namespace onnxinfer::gst {

class FrameSelector {
public:
    /// Call it once for each frame. The first always passes. A `rate` of 0 is no limit.
    bool admit(GstClockTime time, unsigned interval, Fraction rate);

private:
    bool rateAdmits(GstClockTime time, Fraction rate);

    uint64_t frames_ = 0;
    /// When the last frame that passed was due, which is up to one period before it came.
    std::optional<GstClockTime> lastDue_;
};

class LabelFilter {
public:
    /// With no names, it admits all.
    explicit LabelFilter(std::vector<std::string> wanted = {}) : wanted_(std::move(wanted)) {}

    bool admits(const std::string &label) const;
    /// What a frame shows to be wrong with the names, perhaps not for the first time. These are no
    /// errors, since an application or another element may add objects with any label.
    std::vector<std::string> review(const vision::Results &results);

private:
    std::vector<std::string> unknownNames(const vision::Results &results) const;

    std::vector<std::string> wanted_;
    std::vector<vision::Vocabulary> reviewed_;
};

} // namespace onnxinfer::gst
