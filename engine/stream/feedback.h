// Outputs that become inputs of the next run, such as a recurrent model's state.
#pragma once

#include "engine/onnx/model.h"
#include "engine/settings/settings.h"

namespace onnxinfer {

/// The state of one stream. A caller gives either all of the model's inputs, or all but those that
/// are fed back. What it gives for those is used only where there is no state yet, in place of
/// zeros.
class Feedback {
public:
    /// `pairs` is "output:input,output:input", or empty. Throws if they do not fit the model, which
    /// must outlive this.
    Feedback(const OnnxModel &model, std::string_view pairs);
    /// The pairs of `stated`, or else those that the model's family has in `implied`. Nobody has
    /// asked for those, so a caller who gives the state itself keeps it.
    Feedback(const OnnxModel &model, const Settings &stated, const Settings &implied);

    bool isEmpty() const { return links_.empty(); }
    /// The inputs that are not fed back.
    const std::vector<TensorInfo> &streamInputs() const { return streamInputs_; }

    /// All of the model's inputs for the next run. Any other number than the two above is passed
    /// on.
    std::vector<TensorType> complete(TypeList given) const;
    std::vector<Tensor> complete(TensorList given) const;

    /// Starts again if the state would now start in another shape, as with another batch size.
    void adaptTo(TypeList given);
    /// Copies the state out of a run's outputs.
    void keep(TensorList outputs);
    /// Returns whether there was any state.
    bool reset();

private:
    struct Link {
        size_t output;
        size_t input;
        std::optional<Tensor> state;
        TensorType startedAs;
    };

    std::vector<TensorType> atStart(TypeList given) const;
    void add(size_t output, size_t input);

    const OnnxModel &model_;
    std::vector<Link> links_; // In the order of the inputs.
    std::vector<TensorInfo> streamInputs_;
    bool yieldsToCaller_ = false;
};

} // namespace onnxinfer
