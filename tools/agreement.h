// How far two models agree on the same pictures.
#pragma once

#include "engine/base/tensor.h"
#include "engine/vision/results/results.h"
#include "tools/output.h"

namespace onnxinfer::tools {

class Agreement {
public:
    /// One picture's results. An object that scores barely over `threshold` comes and goes with any
    /// change, and so weighs little in the verdict.
    void add(const vision::Results &before, const vision::Results &after, int width, int height,
             float threshold);
    /// For outputs that are not decoded to results.
    void add(std::span<const Tensor> before, std::span<const Tensor> after);

    struct Measure {
        std::string name;
        Json figures;
        std::string sentence;
        bool isPoor = false;
    };
    /// Those that the results gave something to, which may be none.
    std::vector<Measure> measures() const;

private:
    struct Mean {
        double sum = 0;
        double weight = 0;

        void add(double value, double itsWeight = 1)
        {
            sum += value * itsWeight;
            weight += itsWeight;
        }
        double value() const { return weight > 0 ? sum / weight : 0; }
    };

    /// `size` is that of what they are of, in pixels.
    void addFindings(const vision::Findings &before, const vision::Findings &after, float size);
    void addMasks(const std::optional<vision::Mask> &before,
                  const std::optional<vision::Mask> &after, int width, int height);

    int objectsBefore_ = 0;
    int objectsAfter_ = 0;
    /// These two are over the objects that were matched.
    Mean overlap_;
    Mean scoreChange_;
    /// Over the objects of both, by their scores.
    Mean matched_;

    Mean sameClass_;
    /// How far the first model's score for the second's best class is below that of its own.
    Mean regret_;
    /// Over the pixels that are in either's mask.
    Mean samePixel_;
    Mean pointShift_;
    Mean sameText_;
    Mean cosine_;
    /// For each output: its squared error over its variance.
    Mean outputNoise_;
};

} // namespace onnxinfer::tools
