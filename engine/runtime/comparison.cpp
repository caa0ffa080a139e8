#include "engine/runtime/comparison.h"

#include "engine/ops/bytes.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/movement.h"
#include "engine/ops/selection.h"
#include "engine/ops/unary.h"

#include <cmath>

namespace onnxinfer {
namespace {

constexpr double kNegligible = 0.05;
/// Values this high also count alone, so that an empty background does not hide one object.
constexpr double kClearPeak = 0.25;
/// Fewer numbers than this do not show how large they usually are.
constexpr int64_t kFewNumbers = 32;

bool holdsLabels(const Tensor &tensor)
{
    return tensor.element() == DataType::Bool || tensor.element() == DataType::Int64;
}

bool movesElements(const Node &node)
{
    return node.as<ops::Concat>() || node.as<ops::Reshape>() || node.as<ops::Slice>() ||
           node.as<ops::Transpose>();
}

bool mapsElements(const Node &node)
{
    return node.as<ops::Unary>() || node.as<ops::Binary>() || node.as<ops::Cast>() ||
           node.as<ops::ToBytes>() || node.as<ops::Lookup>() || node.as<ops::ByteBinary>();
}

/// For each element of `output`, the node that it was in before it was first concatenated. Nothing
/// if it is all of one piece.
std::optional<Tensor> pieceNumbersOf(const Graph &graph, NodeId output)
{
    std::vector<bool> matters(output + 1);
    matters[output] = true;
    for (NodeId id = output; id >= 0; --id) {
        if (matters[id] && (movesElements(graph[id]) || mapsElements(graph[id]))) {
            for (const NodeId input : graph[id].inputs)
                matters[input] = true;
        }
    }

    // The nodes' numbers take the way that their values take.
    std::map<NodeId, Tensor> divided;
    const auto numbersOf = [&](NodeId id) {
        if (const auto known = divided.find(id); known != divided.end())
            return known->second;
        const Tensor whole({DataType::Int32, graph[id].type.shape});
        std::ranges::fill(whole.values<int32_t>(), id);
        return whole;
    };
    for (NodeId id = 0; id <= output; ++id) {
        const Node &node = graph[id];
        if (!matters[id])
            continue;
        if (mapsElements(node)) {
            for (const NodeId input : node.inputs) {
                if (divided.contains(input) && graph[input].type.shape == node.type.shape)
                    divided.emplace(id, divided[input]);
            }
        } else if (node.as<ops::Concat>() ||
                   (movesElements(node) && divided.contains(node.inputs[0]))) {
            std::vector<Tensor> inputs(node.inputs.size());
            std::ranges::transform(node.inputs, inputs.begin(), numbersOf);
            node.op.evaluate(inputs, divided[id] = Tensor({DataType::Int32, node.type.shape}));
        }
    }
    return divided.contains(output) ? std::optional(divided[output]) : std::nullopt;
}

/// In place of each index, how far its score is from the mean of those that it was chosen among.
/// NaN for an index that is out of range.
std::vector<double> leadsOf(const Tensor &indices, const Tensor &scores, const ops::TopK &ranking)
{
    const std::vector<double> values = scores.toVector<double>();
    const int64_t length = scores.shape()[ranking.axis];
    const int64_t inner =
        elementCount(Shape(scores.shape().begin() + ranking.axis + 1, scores.shape().end()));
    std::vector<double> leads = indices.toVector<double>();
    for (int64_t i = 0; i < std::ssize(leads); ++i) {
        const double *line = &values[i / inner / ranking.count * length * inner + i % inner];
        double mean = 0;
        for (int64_t k = 0; k < length; ++k)
            mean += std::isfinite(line[k * inner]) ? line[k * inner] / double(length) : 0;
        const bool isValid = leads[i] >= 0 && leads[i] < double(length);
        leads[i] = isValid ? line[int64_t(leads[i]) * inner] - mean : NAN;
    }
    return leads;
}

} // namespace

double relativeError(const Tensor &got, const Tensor &expected)
{
    const std::vector<double> x = got.toVector<double>();
    const std::vector<double> y = expected.toVector<double>();
    const bool areLabels = holdsLabels(got);
    double error = 0;
    double size = 0;
    double peak = 0;
    for (size_t i = 0; i < x.size(); ++i) {
        if (std::isfinite(x[i]) != std::isfinite(y[i]))
            return HUGE_VAL;
        if (std::isfinite(y[i])) {
            error += areLabels ? double(x[i] != y[i]) : (x[i] - y[i]) * (x[i] - y[i]);
            size += y[i] * y[i];
            peak = std::max(peak, std::abs(y[i]));
        }
    }
    const auto count = double(std::max<size_t>(x.size(), 1));
    if (areLabels)
        return error / count;
    if (isFloat(got.element()) && peak >= kClearPeak && std::ranges::count(x, 0) == std::ssize(x))
        return HUGE_VAL;
    return std::sqrt(error / count) / std::max(std::sqrt(size / count), kNegligible);
}

bool roundsToBytes(const Graph &graph)
{
    return std::ranges::any_of(graph.nodes, [](const Node &node) {
        const auto *function = node.as<ops::Unary>();
        return node.as<ops::IntegerConv>() || node.as<ops::ToBytes>() ||
               (function && function->kind == ops::Unary::Kind::Quantise);
    });
}

std::optional<NodeId> rankingIn(const Graph &graph, NodeId node)
{
    while (graph[node].as<ops::Reshape>() || graph[node].as<ops::Cast>())
        node = graph[node].inputs[0];
    return graph[node].as<ops::TopK>() ? std::optional(node) : std::nullopt;
}

/// Of one piece.
class Comparison::Tally {
public:
    struct Squares {
        int64_t count = 0;
        double error = 0;
        double size = 0;

        void add(double got, double expected)
        {
            ++count;
            error += (got - expected) * (got - expected);
            size += expected * expected;
        }
    };

    void add(double got, double expected)
    {
        if (std::isfinite(got) != std::isfinite(expected))
            all.error = HUGE_VAL;
        if (!std::isfinite(got) || !std::isfinite(expected))
            return;
        isBlank &= got == 0;
        all.add(got, expected);
        if (std::max(std::abs(got), std::abs(expected)) >= kClearPeak)
            peaks.add(got, expected);
    }

    Squares all;
    Squares peaks;
    bool isBlank = true;
};

Graph Comparison::withScores() const
{
    Graph graph = graph_;
    for (const NodeId output : graph_.outputs) {
        if (const auto ranking = rankingIn(graph_, output)) {
            // A copy, since the scores may be an input, or an output already.
            const NodeId scores = graph_[*ranking].inputs[0];
            const TensorType &type = graph_[scores].type;
            graph.outputs.push_back(graph.size());
            graph.nodes.push_back({ops::Reshape{type.shape}, {scores}, type, {}});
        }
    }
    return graph;
}

Comparison::Mismatch Comparison::worst(TensorList got, TensorList expected) const
{
    Mismatch worst;
    const auto note = [&](double error, NodeId piece) {
        if (error > worst.error)
            worst = {error, piece};
    };
    size_t nextScores = got.size();
    for (size_t i = 0; i < got.size(); ++i) {
        const NodeId output = graph_.outputs[i];
        const std::optional<NodeId> ranking = rankingIn(graph_, output);
        const Tensor *scores =
            ranking && nextScores < expected.size() ? &expected[nextScores++] : nullptr;
        if (!scores && (ranking || holdsLabels(got[i]))) {
            note(relativeError(got[i].as(DataType::Int64), expected[i].as(DataType::Int64)),
                 output);
            continue;
        }

        const auto numbersIn = [&](const Tensor &result) {
            return ranking ? leadsOf(result, *scores, *graph_[*ranking].as<ops::TopK>())
                           : result.toVector<double>();
        };
        const std::vector<double> x = numbersIn(got[i]);
        const std::vector<double> y = numbersIn(expected[i]);
        const std::optional<Tensor> pieces = pieceNumbersOf(graph_, output);
        const int32_t *pieceOf = pieces ? pieces->values<int32_t>().data() : nullptr;
        std::vector<Tally> tallies(output + 1);
        for (size_t k = 0; k < x.size(); ++k)
            tallies[pieceOf ? pieceOf[k] : output].add(x[k], y[k]);
        for (NodeId piece = 0; piece <= output; ++piece)
            note(errorOf(tallies[piece], piece), piece);
    }
    return worst;
}

double Comparison::errorOf(const Tally &tally, NodeId piece) const
{
    const auto &[all, peaks, isBlank] = tally;
    if (all.count == 0)
        return all.error;
    // The floors let a score be off by the tolerance, however small it is.
    double size = std::max({all.size, 1.0, kNegligible * kNegligible * double(all.count)});
    double peakSize = std::max({peaks.size, 1.0, double(peaks.count)});
    if (all.count < kFewNumbers) {
        const std::scoped_lock lock(mutex_);
        size = largestSizes_[piece] = std::max(largestSizes_[piece], size);
        peakSize = std::max(peakSize, size);
    } else if (isBlank && peaks.count > 0) {
        return HUGE_VAL;
    }
    return std::sqrt(std::max(all.error / size, peaks.error / peakSize));
}

} // namespace onnxinfer
