// Telling objects apart by their embeddings, whichever model made them.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace onnxinfer::vision {

/// The direction of an embedding, or the recent mean of several.
class Appearance {
public:
    Appearance() = default;
    /// An embedding that is zero or not finite counts as none.
    explicit Appearance(std::span<const float> embedding);

    bool known() const { return !direction_.empty(); }
    /// 1 - cosine, if both are known and of one length.
    std::optional<float> distanceTo(const Appearance &other) const;
    void blend(const Appearance &newer);

private:
    std::vector<float> direction_;
};

/// What a distance means. One model puts strangers 0.2 apart and another 0.9, so this learns it
/// from the stream.
class LikenessScale {
public:
    /// Of a track and the object that continued it.
    void learnSame(float distance);
    /// Of two objects in one frame.
    void learnDifferent(float distance);

    /// From -1, as far apart as strangers, to 1, as close as two views of one object.
    float likeness(float distance) const;

private:
    struct RecentMean {
        void add(float sample);

        float value = 0;
        int samples = 0;
    };

    RecentMean same_;
    RecentMean different_;
};

} // namespace onnxinfer::vision
