// The engine's front door: a model, loaded as its user and its files ask. A Stream runs it.
#pragma once

#include "engine/stream/device_choice.h"
#include "engine/stream/picture_model.h"
#include "engine/stream/turns.h"

#include <set>

namespace onnxinfer {

struct LoadOptions {
    /// They are called only within this user's own calls, so no user's thread calls another's.
    LoadListeners listeners;
    DeviceUse use = DeviceUse::Run;
    /// If this is what others would get, the file is read again.
    const OnnxModel *outdated = nullptr;
};

/// One user's hold on a model. Those in a process who ask for the same file, unchanged and with the
/// same limits, share what was read from it. Those who also get the same device share its weights,
/// its plans, its working memory and its Turns. All of it goes with the last of them.
///
/// Safe to use from any thread.
class Model {
public:
    /// `user` has onnxinfer's properties, and `providers` must outlive it. Throws if the model or
    /// its .modelinfo cannot be used.
    Model(const Providers &providers, const std::filesystem::path &file, const Settings &user,
          LoadOptions options = {});
    /// On that runner's accelerators, and shared with nobody.
    Model(ModelRequest request, Runner runner);
    ~Model();

    const OnnxModel &onnx() const;
    /// As results carry it.
    std::string name() const { return settings_.text("model-name").value_or(onnx().name()); }
    /// As this user spelt it.
    const std::filesystem::path &file() const { return request_.file; }
    /// Each path that the model was read from, or would have been if a file were there.
    std::set<std::filesystem::path> files() const;
    /// The user's, over the profile's.
    const Settings &settings() const { return settings_; }
    const std::shared_ptr<const ModelProfile> &profile() const { return profile_; }
    /// Null unless it takes pictures. Its profile has a trial.
    std::shared_ptr<const PictureModel> pictures() const;
    /// Why device=auto took what it did, if it had a choice.
    const std::string &deviceReason() const;
    /// As a ChosenPrecision's, if the model is on the CPU.
    const std::string &precisionOutcome() const;
    /// What that would be with precision=reduced.
    std::string tryReducedPrecision() const;
    const std::shared_ptr<Turns> &turns() const;

private:
    friend class Stream;
    class Notices;
    struct OnDevice;

    static std::shared_ptr<OnDevice> place(const std::shared_ptr<const OnnxModel> &model,
                                           const ModelRequest &request);

    /// A sibling of every other user's.
    Runner runner() const;
    /// onnxinfer::batchObjection(), which only the first to ask waits for.
    std::optional<std::string> batchObjection(TypeList inputs, Layout layout) const;
    /// Tells the listeners what has happened since the last call, in anyone's plan or run.
    void catchUp() const;

    ModelRequest request_;
    LoadListeners listeners_;
    std::shared_ptr<OnDevice> onDevice_;
    std::shared_ptr<const ModelProfile> profile_ = request_.profileOf(onnx());
    Settings settings_ = request_.settings.over(profile_->settings);
    mutable std::atomic<size_t> noticesHeard_ = 0;

    mutable std::mutex describing_; // Guards pictures_, which takes a while to find.
    mutable std::optional<std::shared_ptr<const PictureModel>> pictures_;
};

} // namespace onnxinfer
