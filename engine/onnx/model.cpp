#include "engine/onnx/model.h"

#include "engine/base/file.h"
#include "engine/onnx/lowering.h"
#include "engine/onnx/reader.h"
#include "engine/onnx/topology.h"

namespace onnxinfer {

using importer::kNewestOpset;

Model::Model(const std::filesystem::path &file) : file_(file)
{
    std::string contents = readFile(file, "model", importer::kMaxModelBytes);
    withContext(fmt::format("cannot load the model '{}'", file.string()), [&] {
        source_ = std::make_unique<importer::SourceModel>(
            importer::parseModel(std::move(contents), absolute(file).parent_path()));
        importer::Problems problems;
        importer::sortNodes(source_->graph, problems);
        importer::checkOperators(source_->graph, problems);
        problems.raise();
    });
}

Model::~Model() = default;

int Model::opset() const
{
    return source_->opset;
}

std::vector<std::string> Model::warnings() const
{
    if (opset() <= kNewestOpset)
        return {};
    return {
        fmt::format("the model '{}' has opset {}, and runs as opset {}, the newest that we know",
                    file_.string(), opset(), kNewestOpset)};
}

const std::vector<TensorInfo> &Model::inputs() const
{
    return source_->graph.inputs;
}

const std::vector<TensorInfo> &Model::outputs() const
{
    return source_->graph.outputs;
}

std::vector<std::string> Model::nodeNames() const
{
    std::vector<std::string> names;
    for (const importer::SourceNode &node : source_->graph.nodes)
        names.push_back(node.name);
    return names;
}

bool Model::accepts(TypeList types) const
{
    return std::ranges::equal(types, inputs(), [](const TensorType &type, const TensorInfo &input) {
        const auto agree = [](int64_t a, int64_t b) {
            return a == b || a == kFreeAxis || b == kFreeAxis;
        };
        return type.element == input.type.element &&
               std::ranges::equal(type.shape, input.type.shape, agree);
    });
}

void Model::requireAccepts(TypeList types) const
{
    if (accepts(types))
        return;
    std::string given;
    for (const TensorType &type : types)
        given += (given.empty() ? "" : ", ") + toString(type);
    fail("the model takes {}, but is given {}; give it tensors of its own types and shapes",
         inputs().empty() ? "no input" : toString(inputs()), given.empty() ? "none" : given);
}

Graph Model::toGraph(TypeList inputs, Layout layout) const
{
    requireAccepts(inputs);
    return importer::lower(*source_, inputs, layout);
}

} // namespace onnxinfer
