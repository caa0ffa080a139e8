// Losses of classifiers.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

enum class LossTotal : uint8_t { None, Sum, Mean };

Expression negativeLogLikelihood(const NodeContext &node, Expression logLikelihoods)
{
    GraphBuilder &graph = node.graph;
    Expression labels = indexOperand(node, 1);
    Shape samples = logLikelihoods.shape();
    const int64_t classes = samples[1];
    samples.erase(samples.begin() + 1);
    require(labels.shape() == samples, "its labels {} do not fit its scores {}",
            toString(labels.shape()), toString(logLikelihoods.shape()));

    const auto ignoredLabel = node.find<int64_t>("ignore_index");
    const Expression ignored =
        ignoredLabel
            ? labels.equal({graph, graph.constant(Tensor::of<int64_t>({}, {*ignoredLabel}))})
            : labels.number(0).cast(DataType::Bool);
    labels = ignored.select(labels.number(0), labels);

    const Expression zero = logLikelihoods.number(0);
    const Expression weights = node.hasInput(2)
                                   ? node.operand(2).reshape({classes}).gather(0, labels)
                                   : logLikelihoods.number(1).broadcast(samples);
    const Expression scores = aroundAxis(logLikelihoods, 1);
    const NodeId indices = labels.reshape({samples[0], 1, scores.shape()[2]}).id();
    const Expression picked(graph, graph.add(ops::GatherElements{}, {scores.id(), indices}));
    const Expression losses = ignored.select(zero, -picked.reshape(samples) * weights);

    const auto total = node.choice<LossTotal>(
        "reduction",
        {{"mean", LossTotal::Mean}, {"sum", LossTotal::Sum}, {"none", LossTotal::None}});
    if (total == LossTotal::None)
        return losses;
    const auto sum = [](Expression x) {
        return x.reduce(ops::Reduce::Kind::Sum, axisRange(0, x.rank())).reshape({});
    };
    return total == LossTotal::Sum ? sum(losses) : sum(losses) / sum(ignored.select(zero, weights));
}

Expression classScores(const NodeContext &node)
{
    require(node.operand().rank() >= 2, "it needs scores of [N,C,...], but gets {}",
            toString(node.operand().shape()));
    return node.operand();
}

Outputs negativeLogLikelihoodLoss(NodeContext &node)
{
    return negativeLogLikelihood(node, classScores(node));
}

Outputs softmaxCrossEntropyLoss(NodeContext &node)
{
    const Expression logLikelihoods =
        lowerAs(node, "LogSoftmax", {classScores(node)}, {{"axis", int64_t{1}}})[0];
    return std::vector{negativeLogLikelihood(node, logLikelihoods), logLikelihoods};
}

} // namespace

OperatorTable lossOperators()
{
    return {
        {"NegativeLogLikelihoodLoss", negativeLogLikelihoodLoss},
        {"SoftmaxCrossEntropyLoss", softmaxCrossEntropyLoss},
    };
}

} // namespace onnxinfer::importer
