#include "engine/onnx/model.h"

#include "engine/base/file.h"
#include "engine/onnx/catalogue.h"
#include "engine/onnx/dynamic_quantisation.h"
#include "engine/onnx/lowering.h"
#include "engine/onnx/reader.h"
#include "engine/onnx/signatures.h"
#include "engine/onnx/topology.h"

#include <sstream>

namespace onnxinfer {
namespace {

using importer::kNewestOpset;

std::ifstream openModelFile(const std::filesystem::path &file, const Limits &limits)
{
    std::error_code unknown;
    if (const uintmax_t size = file_size(file, unknown); !unknown) {
        require(size <= mebibytes(limits.modelMb),
                "cannot load the model '{}': its size is {} MiB, and the limit is {} MiB; raise "
                "max-model-mb",
                file.string(), inMebibytes(size), limits.modelMb);
    }
    // Protobuf's own limit. Larger models keep their weights in external files.
    return openFile(file, "model", INT32_MAX);
}

void addNodeNames(const importer::SourceGraph &graph, std::vector<std::string> &names)
{
    for (const importer::SourceNode &node : graph.nodes) {
        names.push_back(node.name);
        for (const importer::SourceGraph *subgraph : node.subgraphs())
            addNodeNames(*subgraph, names);
    }
}

} // namespace

OnnxModel::OnnxModel(const std::filesystem::path &file, const Limits &limits,
                     DynamicQuantisation dynamic)
    : OnnxModel(file, openModelFile(file, limits), limits, dynamic)
{
}

OnnxModel::OnnxModel(std::filesystem::path file, std::string contents, const Limits &limits)
    : OnnxModel(std::move(file), std::istringstream(std::move(contents)), limits,
                DynamicQuantisation::Kept)
{
}

OnnxModel::OnnxModel(std::filesystem::path file, std::istream &&contents, const Limits &limits,
                     DynamicQuantisation dynamic)
    : file_(std::move(file)), quota_(std::make_shared<MemoryQuota>(limits))
{
    const MemoryQuota::InForce quota(*quota_);
    withContext(fmt::format("cannot load the model '{}'", file_.string()), [&] {
        importer::Problems problems;
        source_ = std::make_unique<importer::SourceModel>(
            importer::parseModel(contents, absolute(file_).parent_path(), problems));
        importer::sortNodes(source_->graph, problems);
        importer::checkOperators(source_->graph, problems);
        importer::checkSignatures(source_->graph, problems);
        if (problems.isEmpty() && dynamic == DynamicQuantisation::Undone) {
            importer::undoDynamicQuantisation(source_->graph);
            importer::sortNodes(source_->graph, problems);
        }
        if (problems.isEmpty())
            return;

        // A free batch axis can be 1 in any model, and most take a picture of this size. Another
        // guess could make up problems.
        constexpr int64_t usualSide = 512;
        std::vector<TensorType> types = typesOf(inputs());
        for (size_t i = 0; i < types.size(); ++i) {
            Shape &shape = types[i].shape;
            if (shape.size() > 1 && shape[0] == kFreeAxis)
                shape[0] = 1;
            if (shape.size() == 4 && (shape[1] == 3 || shape[3] == 3) && !isConcrete(shape)) {
                std::ranges::replace(shape, kFreeAxis, usualSide);
                problems.assume(fmt::format("on a picture of {}, ", toString(shape)));
            }
            if (!isConcrete(shape))
                source_->unreadable.insert(inputs()[i].name);
        }
        importer::diagnoseShapes(*source_, types, problems);
        problems.raise();
    });
}

OnnxModel::OnnxModel(const OnnxModel &whole, std::span<const std::string> values)
    : file_(whole.file_), quota_(whole.quota_), source_(std::make_unique<importer::SourceModel>())
{
    const importer::SourceModel &all = *whole.source_;
    importer::SourceGraph &graph = source_->graph;
    source_->opset = all.opset;
    source_->inputs = all.inputs;
    for (importer::SourceModel::Input &input : source_->inputs)
        std::ranges::fill(input.axisNames, "");
    graph.inputs = all.graph.inputs;
    for (TensorInfo &input : graph.inputs)
        std::ranges::fill(input.type.shape, kFreeAxis);

    std::unordered_set<std::string_view> needed(values.begin(), values.end());
    const auto isNeeded = [&](const std::string &name) {
        return !name.empty() && needed.contains(name);
    };
    for (size_t place = all.graph.nodes.size(); place > 0; --place) {
        const auto *node = &all.graph.nodes[place - 1];
        if (std::ranges::none_of(node->outputs, isNeeded))
            continue;
        // Sorting would change it under the other model's feet.
        require(node->subgraphs().empty(), "{} has a subgraph", describe(*node));
        needed.insert(node->inputs.begin(), node->inputs.end());
        graph.nodes.push_back(*node);
    }
    std::ranges::reverse(graph.nodes);
    for (const auto &[name, tensor] : all.graph.initializers) {
        if (isNeeded(name))
            graph.initializers.emplace(name, tensor);
    }
    for (const std::string &value : values)
        graph.outputs.push_back({value, {}});

    importer::Problems problems;
    importer::sortNodes(graph, problems);
    problems.raise();
}

OnnxModel::OnnxModel(const OnnxModel &original, importer::SourceModel edited)
    : file_(original.file_), quota_(original.quota_),
      source_(std::make_unique<importer::SourceModel>(std::move(edited)))
{
    importer::Problems problems;
    importer::sortNodes(source_->graph, problems);
    importer::checkOperators(source_->graph, problems);
    importer::checkSignatures(source_->graph, problems);
    problems.raise();
}

OnnxModel::~OnnxModel() = default;

int OnnxModel::opset() const
{
    return source_->opset;
}

std::vector<std::string> OnnxModel::warnings() const
{
    if (opset() <= kNewestOpset)
        return {};
    return {
        fmt::format("the model '{}' has opset {}, and runs as opset {}, the newest that we know",
                    file_.string(), opset(), kNewestOpset)};
}

const std::vector<TensorInfo> &OnnxModel::inputs() const
{
    return source_->graph.inputs;
}

const std::vector<TensorInfo> &OnnxModel::outputs() const
{
    return source_->graph.outputs;
}

std::vector<std::string> OnnxModel::nodeNames() const
{
    std::vector<std::string> names;
    addNodeNames(source_->graph, names);
    return names;
}

bool OnnxModel::accepts(TypeList types) const
{
    const auto agree = [](int64_t a, int64_t b) {
        return a == b || a == kFreeAxis || b == kFreeAxis;
    };
    if (types.size() != inputs().size())
        return false;
    for (size_t i = 0; i < types.size(); ++i) {
        const TensorType &declared = inputs()[i].type;
        if (types[i].element != declared.element ||
            !(source_->inputs[i].anyRank ||
              std::ranges::equal(types[i].shape, declared.shape, agree)))
            return false;
    }
    return true;
}

void OnnxModel::requireAccepts(TypeList types) const
{
    if (accepts(types))
        return;
    std::string given;
    for (const TensorType &type : types)
        given += (given.empty() ? "" : ", ") + toString(type);
    fail("the model takes {}, but is given {}; give it tensors of its own types and shapes",
         inputs().empty() ? "no input" : toString(inputs()), given.empty() ? "none" : given);
}

std::vector<TensorType> OnnxModel::withAxesFixed(std::vector<TensorType> types) const
{
    std::map<std::string_view, int64_t> lengths;
    const auto forEachAxis = [&](const auto &visit) {
        for (size_t i = 0; i < types.size(); ++i) {
            const std::vector<std::string> &names = source_->inputs[i].axisNames;
            for (size_t axis = 0; axis < types[i].shape.size(); ++axis)
                visit(axis < names.size() ? names[axis] : std::string_view(), types[i].shape[axis]);
        }
    };
    forEachAxis([&](std::string_view name, int64_t length) {
        if (!name.empty() && length != kFreeAxis)
            lengths.emplace(name, length);
    });
    forEachAxis([&](std::string_view name, int64_t &length) {
        if (length == kFreeAxis)
            length = lengths.emplace(name, 1).first->second;
    });
    return types;
}

Graph OnnxModel::toGraph(TypeList inputs, Layout layout) const
{
    const MemoryQuota::InForce quota(*quota_);
    requireAccepts(inputs);
    importer::Stage stage = importer::lowerFirstStage(*source_, inputs, layout);
    if (stage.isBlocked)
        fail("the model is no single graph, as {} depends on the data",
             describe(source_->graph.nodes[stage.end]));
    return std::move(stage.graph);
}

} // namespace onnxinfer
