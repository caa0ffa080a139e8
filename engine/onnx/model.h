// An ONNX model, loaded and checked.
#pragma once

#include "engine/base/memory_quota.h"
#include "engine/graph/graph.h"

#include <filesystem>

namespace onnxinfer {

namespace importer {
struct SourceModel;
}

/// Undone, it runs as floats: see undoDynamicQuantisation().
enum class DynamicQuantisation : uint8_t { Kept, Undone };

/// Immutable, so any number of threads may share one.
class OnnxModel {
public:
    /// Throws, with all that is wrong, if the file is no model or uses an unknown operator.
    explicit OnnxModel(const std::filesystem::path &file, const Limits &limits = {},
                       DynamicQuantisation dynamic = DynamicQuantisation::Kept);
    /// The same for contents that have been read already.
    OnnxModel(std::filesystem::path file, std::string contents, const Limits &limits);
    /// The part of `whole` that computes `values`, which are its outputs. Its inputs take any shape
    /// of their rank. Throws if a subgraph is among it.
    OnnxModel(const OnnxModel &whole, std::span<const std::string> values);
    /// An edited copy of `original`, within the same limits. It may share no subgraph with another
    /// model, since sorting would change that.
    OnnxModel(const OnnxModel &original, importer::SourceModel edited);
    ~OnnxModel();

    const std::filesystem::path &file() const { return file_; }
    /// The file's name without its suffix.
    std::string name() const { return file_.stem(); }
    int opset() const;
    /// What the user should hear once, although the model runs.
    std::vector<std::string> warnings() const;

    /// As the file declares them. An input that declares no shape has one free axis here, and
    /// accepts any.
    const std::vector<TensorInfo> &inputs() const;
    const std::vector<TensorInfo> &outputs() const;
    /// The nodes that the outputs depend on, in running order.
    std::vector<std::string> nodeNames() const;

    /// Whether inputs() admit tensors of these types. A free axis in `types` fits any length.
    bool accepts(TypeList types) const;
    /// Throws, naming both sides, unless accepts(types).
    void requireAccepts(TypeList types) const;
    /// One type for each input. A free axis takes the length of a fixed one that the file gives the
    /// same name, or else 1.
    std::vector<TensorType> withAxesFixed(std::vector<TensorType> types) const;

    /// The computation for concrete `inputs` that lie in memory as `layout` says. Throws if they do
    /// not fit the declaration, a node cannot work with the shapes that follow, or those shapes
    /// depend on the data, which takes a Job.
    Graph toGraph(TypeList inputs, Layout layout) const;

    const importer::SourceModel &source() const { return *source_; }
    /// To be put in force for all work on the model.
    MemoryQuota &quota() const { return *quota_; }

private:
    OnnxModel(std::filesystem::path file, std::istream &&contents, const Limits &limits,
              DynamicQuantisation dynamic);

    std::filesystem::path file_;
    std::shared_ptr<MemoryQuota> quota_;
    std::unique_ptr<importer::SourceModel> source_;
};

} // namespace onnxinfer
