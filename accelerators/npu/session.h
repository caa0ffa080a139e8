// A partition that a worker has loaded.
#pragma once

#include "accelerators/npu/compiler_folder.h"
#include "accelerators/npu/onnx/emitter.h"
#include "accelerators/npu/settings.h"
#include "accelerators/npu/worker.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::npu {

/// A worker that has its runtime open.
struct Runtime {
    std::shared_ptr<Worker> worker;
    /// Changes when what the runtime compiles might.
    std::string version;
    /// Whether it needs the profile's predecessor.
    bool isPredecessor = false;
};

class RemoteSession final : public CompiledPartition {
public:
    RemoteSession(std::shared_ptr<const Configuration> settings, Runtime runtime,
                  const Graph &graph);
    ~RemoteSession() override { runtime_.worker->release(id_); }

    std::string_view kernelName(NodeId /*node*/) const override { return settings_->profile.name; }
    std::unique_ptr<Executable> instantiate(int threads) const override;

    const Graph &graph() const { return graph_; }
    Worker &worker() const { return *runtime_.worker; }
    const std::vector<TensorInfo> &inputs() const { return inputs_; }
    const std::vector<TensorInfo> &outputs() const { return outputs_; }
    /// The tensors are as protocol.h has them.
    void run(Json inputs, Json outputs) const;

private:
    Json load(std::string_view model, const Options &options, const std::string &saveTo = {}) const;
    Json loadExported(const Written &written) const;
    Json loadThroughCache(const std::string &model) const;
    Json loadWithOwnFolder(const std::string &model);
    /// Covers all that decides what the provider compiles: `model` has the weights and shapes.
    std::string cacheKey(const std::string &model) const;
    Options environment() const;
    void checkPlacement(Json reply, const Written &written) const;
    void reportLeftTo(std::string_view provider, const Json &nodes, const Written &written) const;

    std::shared_ptr<const Configuration> settings_;
    Runtime runtime_;
    const Graph &graph_;
    uint64_t id_;
    /// The configuration's, and those that this partition needs.
    Options options_;
    std::vector<TensorInfo> inputs_;
    std::vector<TensorInfo> outputs_;
    /// For a provider that caches by itself.
    std::optional<CompilerFolder> folder_;
    mutable std::atomic<Timeout> nextTimeout_;
    mutable std::atomic<bool> hasRun_ = false;
};

} // namespace onnxinfer::npu
