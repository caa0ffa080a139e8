// The trial of a loaded model, which answers what its file leaves open.
#pragma once

#include "engine/stream/picture_model.h"
#include "engine/vision/decode/evidence/trial.h"

#include <mutex>
#include <set>

namespace onnxinfer {

/// All in a process who try one model under the same settings share the answers. It does not keep
/// the model alive, and learns nothing more once that has gone.
class ModelTrial : public vision::Trial {
public:
    /// `pictures` has no trial of its own. `loaded` are the settings that the model was loaded
    /// with.
    ModelTrial(const std::shared_ptr<const OnnxModel> &model,
               std::shared_ptr<const Accelerator> cpu, PictureModel pictures, Settings loaded);

    /// From now on, pictures are prepared as far as these properties of tensorconvert say.
    void assume(const Settings &user);

    const vision::OutputBehaviour *behaviourOf(int output) const override;
    vision::ColourVerdict judgeColours(const vision::ColourExpectation &expected) const override;
    bool dependsOnSize() const override;

private:
    class Inquiry;

    std::shared_ptr<Inquiry> current() const;

    std::weak_ptr<const OnnxModel> model_;
    const void *identity_; ///< The model's address, also once it has gone.
    std::shared_ptr<const Accelerator> cpu_;
    PictureModel pictures_;
    Settings loaded_;

    mutable std::mutex mutex_; // Guards what follows.
    Settings user_;
    /// Each that has answered, since its answers may still be read.
    mutable std::set<std::shared_ptr<Inquiry>> inquiries_;
};

} // namespace onnxinfer
