// Which blocks of a picture differ, by more than its noise, from what was last computed.
#pragma once

#include "engine/vision/change/thumbnail.h"

namespace onnxinfer::vision {

/// One thread at a time.
class ChangeDetector {
public:
    /// For this part of frames of this one's size and format. Throws as a conversion would.
    ChangeDetector(const Frame &frame, const Crop &crop);

    /// `least` is the change that counts whatever else flickers, in levels of 255. Noise raises it,
    /// and a picture that is otherwise still lowers it.
    void compare(const Frame &frame, float least);

    /// These four are about that frame. Until a first one is accepted, all has changed.
    const BlockMask &changed() const { return changed_; }
    /// As when the camera moves, or the light changes.
    bool isWidespread() const;
    /// Counts all of a box in the tensor as changed if any of it has, however faintly, and then
    /// marks it in `blocks` too.
    void watch(const Box &box, BlockMask &blocks);
    /// Marks all of a box in `blocks` if a part of it has changed that may alter its outline.
    void markIfAltered(const Box &box, BlockMask &blocks) const;

    /// The blocks that changed, or all of them, have been computed.
    void acceptChanged();
    void acceptAll() { computed_ = current_; }

private:
    /// What a level counts for: less in a picture that uses little of its range.
    float contrast(int depth);
    /// Of one square's mean, in `differences_`.
    float noise();
    void weighSquares(float threshold);
    void weighPatches(float threshold);
    void weigh(int column, int row, float strength);
    Rect blocksUnder(const Box &box) const;
    int countPast(const Rect &blocks, float strength) const;
    /// Of the districts, which are a few blocks wide, the share that has a block past `strength`.
    double districtsPast(float strength) const;

    Thumbnail thumbnail_;
    int columns_;
    int rows_;
    /// The blocks that are not padding.
    Rect shown_;
    BlockMask changed_;
    /// For each block, its greatest change beyond the noise.
    std::vector<float> strengths_;
    float least_ = 0;
    float contrast_ = 1;
    /// As the thumbnail takes them.
    std::vector<float> current_;
    /// Empty at first.
    std::vector<float> computed_;
    /// Of one component.
    std::vector<float> differences_;
    std::vector<float> work_;
};

} // namespace onnxinfer::vision
