// A model, or its first layers, run on the CPU on pictures that we make up.
#pragma once

#include "engine/runtime/runner.h"
#include "engine/stream/picture_model.h"
#include "engine/vision/decode/evidence/colours.h"

namespace onnxinfer {

/// One thread at a time. It holds plans and working memory, so it is kept no longer than a question
/// takes. All its methods throw if the model does not run.
class TrialSubject {
public:
    /// `stated` are the user's and the model's own settings. `pictures` must outlive it.
    TrialSubject(std::shared_ptr<const OnnxModel> model, std::shared_ptr<const Accelerator> cpu,
                 const PictureModel &pictures, const Settings &stated);

    /// Of the whole model's runs.
    const vision::ModelDescription &description() const { return description_; }
    bool isGrey() const;

    /// A few generated pictures through the whole model, at its size times `zoom`.
    std::vector<vision::TrialRun> run(const vision::Preprocessing &steps, int zoom = 1);

    /// For each channel, on one picture. Empty if the model has no convolution.
    std::vector<Spread> firstLayerUnder(const vision::Preprocessing &steps);

    /// All but `makesPictures`.
    vision::ColourClues colourClues();

private:
    class Probe;

    std::vector<Tensor> inputsFor(const vision::Frame &frame, const vision::Preprocessing &steps,
                                  int width, int height) const;

    std::shared_ptr<const OnnxModel> model_;
    const PictureModel &pictures_;
    Feedback feedback_;
    vision::ModelDescription description_;
    int channels_;
    Runner runner_;
};

} // namespace onnxinfer
