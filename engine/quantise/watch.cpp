#include "engine/quantise/watch.h"

#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::quantise {
namespace {

constexpr size_t kMostWatchedBytes = mebibytes(256);

SourceModel exposing(SourceModel model, std::span<const std::string> values)
{
    Editor editor(model);
    const int64_t floats = importer::onnxCodeOf(DataType::Float32);
    model.graph.outputs.clear();
    for (const std::string &value : values) {
        const std::string name = editor.freshName(value + "_watched");
        model.graph.nodes.push_back(editor.node("Cast", {value}, name, {{"to", floats}}));
        model.graph.nodes.back().opset = importer::kNewestOpset;
        model.graph.outputs.push_back({name, {}});
    }
    return model;
}

/// In running order, so that the early ones need little of the model.
std::vector<std::vector<std::string>> inPortions(const SourceGraph &graph, const Names &values,
                                                 const Shapes &shapes)
{
    const Wiring wiring(graph);
    std::vector<std::string> ordered(values.begin(), values.end());
    std::ranges::sort(ordered, {}, [&](const std::string &name) { return wiring.producer(name); });

    std::vector<std::vector<std::string>> portions;
    size_t held = 0;
    for (const std::string &name : ordered) {
        const auto shape = shapes.find(name);
        const size_t size = shape != shapes.end() ? elementCount(shape->second) * sizeof(float) : 0;
        if (portions.empty() || held + size > kMostWatchedBytes) {
            portions.emplace_back();
            held = 0;
        }
        portions.back().push_back(name);
        held += size;
    }
    return portions;
}

} // namespace

Watch::Watch(const Workbench &bench, SourceModel model, std::span<const std::string> values)
    : backend_(bench.backend),
      model_(std::make_shared<OnnxModel>(bench.original, exposing(std::move(model), values)))
{
}

std::vector<TensorType> Watch::foresee(TensorList inputs) const
{
    return foreseeOutputs(*model_, typesOf(inputs));
}

const std::vector<Tensor> &Watch::run(TensorList inputs)
{
    const std::vector<TensorType> types = typesOf(inputs);
    if (!job_ || !job_->isFor(types, Layout::Model)) {
        values_.clear();
        job_ = nullptr;
        job_ = std::make_unique<Job>(model_, types, Layout::Model, backend_);
    }
    if (job_->dependsOnData())
        return values_ = job_->run(inputs).value_or(std::vector<Tensor>());
    if (values_.empty())
        values_ = std::vector<Tensor>(job_->outputTypes().begin(), job_->outputTypes().end());
    job_->runInto(inputs, values_);
    return values_;
}

Shapes foreseeShapes(const Workbench &bench, const SourceModel &model, const Names &values,
                     TensorList inputs)
{
    Shapes shapes;
    if (values.empty())
        return shapes;
    const std::vector<std::string> names(values.begin(), values.end());
    const std::vector<TensorType> types = Watch(bench, copyOf(model), names).foresee(inputs);
    for (size_t i = 0; i < names.size(); ++i) {
        if (types[i].rank() > 0)
            shapes[names[i]] = types[i].shape;
    }
    return shapes;
}

Samples Samples::atMost(size_t most) const
{
    const size_t kept = std::min(count, most);
    return {kept,
            [all = *this, kept](size_t index) { return all.inputs(index * all.count / kept); }};
}

void observe(const Workbench &bench, const SourceModel &model, const Names &values,
             const Samples &samples,
             const std::function<void(const std::string &name, const Tensor &value)> &visit,
             const Advance &advance)
{
    const auto portions =
        inPortions(model.graph, values, foreseeShapes(bench, model, values, samples.inputs(0)));
    size_t runs = 0;
    for (const std::vector<std::string> &names : portions) {
        Watch watch(bench, copyOf(model), names);
        for (size_t sample = 0; sample < samples.count; ++sample) {
            const std::vector<Tensor> &seen = watch.run(samples.inputs(sample));
            for (size_t i = 0; i < seen.size(); ++i)
                visit(names[i], seen[i]);
            if (advance)
                advance(double(++runs) / double(portions.size() * samples.count));
        }
    }
}

} // namespace onnxinfer::quantise
