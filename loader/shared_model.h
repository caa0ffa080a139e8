// One copy of a model for all in a process who name it.
#pragma once

#include "engine/runtime/turns.h"
#include "loader/configured_model.h"

#include <set>

namespace onnxinfer {

/// One user's hold on a model. Those who ask for the same file, unchanged and with the same limits,
/// share what was read from it. Those who also get the same device share its plans, its working
/// memory and its Turns. All of it goes with the last of them.
///
/// Safe to use from any thread.
class SharedModel {
public:
    /// As loadConfigured(). If `outdated` is what others would get, the file is read again.
    SharedModel(const std::filesystem::path &file, const Settings &user, LoadListeners listeners,
                const OnnxModel *outdated = nullptr);
    ~SharedModel();

    /// As this user spelt it.
    const std::filesystem::path &file() const { return request_.file; }
    /// Each path that the model was read from, or would have been if a file were there.
    std::set<std::filesystem::path> files() const;
    /// The user's, over the profile's.
    const Settings &settings() const { return request_.settings; }
    const std::shared_ptr<const ModelProfile> &profile() const { return profile_; }
    /// Why device=auto took what it did, if it had a choice.
    const std::string &deviceReason() const;

    /// A sibling of every other user's.
    Runner runner() const;
    const std::shared_ptr<Turns> &turns() const;
    /// onnxinfer::batchObjection(), which only the first to ask waits for.
    std::optional<std::string> batchObjection(TypeList inputs, Layout layout) const;

    /// Tells the listeners what has happened since the last call, in anyone's plan or run. They are
    /// called from nowhere else, so no user's thread calls another's.
    void catchUp() const;

private:
    class Notices;
    struct Placement;

    static std::shared_ptr<Placement> place(const std::shared_ptr<const OnnxModel> &model,
                                            const ModelRequest &request);

    ModelRequest request_;
    LoadListeners listeners_;
    std::shared_ptr<Placement> placement_;
    std::shared_ptr<const ModelProfile> profile_;
    mutable std::atomic<size_t> noticesHeard_ = 0;
};

} // namespace onnxinfer
