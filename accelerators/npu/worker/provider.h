// Adding an execution provider to a session, each by its own entry point.
#pragma once

#include "accelerators/npu/settings.h"
#include "accelerators/npu/worker/library.h"

namespace onnxinfer::npu {

class Provider {
public:
    /// Throws if the runtime cannot have it.
    Provider(const Library &ort, ort::Env *env, const std::string &name, const Options &options);

    const Profile &profile() const { return profile_; }
    /// Empty unless it is one.
    const std::filesystem::path &plugin() const { return plugin_; }
    /// Whether the runtime has only the provider's earlier entry point.
    bool isPredecessor() const;
    /// What the user should hear of the device that was chosen, if anything.
    std::string caveat() const { return caveat_; }
    void addTo(ort::SessionOptions *session, Options options) const;

private:
    void registerPlugin(const Options &options);
    void addNvidia(const ort::OptionsFunctions &api, ort::SessionOptions *session,
                   const Options &options) const;
    void addVsiNpu(ort::SessionOptions *session) const;
    void addTidl(ort::SessionOptions *session, const Options &options) const;

    const Library &ort_;
    ort::Env *env_;
    const Profile &profile_;
    std::filesystem::path plugin_;
    const ort::Device *device_ = nullptr;
    std::string caveat_;
};

} // namespace onnxinfer::npu
