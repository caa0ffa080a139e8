#include "engine/stream/precision_trial.h"

#include "engine/base/interruption.h"
#include "engine/ops/conv.h"
#include "engine/ops/selection.h"
#include "engine/runtime/comparison.h"
#include "engine/runtime/session.h"
#include "engine/runtime/thread_pool.h"

#include <numeric>

namespace onnxinfer {
namespace {

/// As a Comparison measures. Detectors that stay within it lose no mAP to speak of.
constexpr double kMostNarrowError = 0.05;
/// Each try of some layers plans and runs the graph anew.
constexpr int kMostTries = 24;
/// Less than this may be chance, and is not worth any loss of precision.
constexpr double kLeastGain = 0.03;
/// The two ways are timed in turn, for as many rounds as fit in this time.
constexpr int kFewestRounds = 2;
constexpr int kMostRounds = 7;
constexpr double kTimingMilliseconds = 400;

std::optional<size_t> layerKeyOf(const Node &node)
{
    if (node.origins.empty())
        return std::nullopt;
    return std::hash<std::string>()(std::string(node.op.name()) + ' ' + node.origins[0]);
}

/// The graph, planned with some layers in 16 bits.
class Variant {
public:
    Variant(const Graph &graph, const std::shared_ptr<const Accelerator> &cpu, int threads)
        : session_(std::make_shared<const Plan>(graph, Accelerators{cpu}), ThreadPool::shared(),
                   threads),
          outputs_(session_.outputTypes().begin(), session_.outputTypes().end())
    {
    }

    /// The result lasts until the next run.
    TensorList run(TensorList inputs, const Profiler &profiler = {})
    {
        if (!session_.run(inputs, outputs_, Interruptible::token(), profiler))
            throw Interrupted();
        return outputs_;
    }

    /// Adds a run to those of which times() has the shortest.
    void time(TensorList inputs)
    {
        run(inputs, [&](const Node &node, std::string_view /*kernel*/, double milliseconds) {
            const auto [entry, isNew] = times_.emplace(&node, milliseconds);
            entry->second = std::min(entry->second, milliseconds);
        });
    }

    /// For each node of the plan, in running order. Of steps that run together, all but the last
    /// take no time.
    std::vector<std::pair<const Node *, double>> times() const
    {
        std::vector<std::pair<const Node *, double>> all;
        for (const Partition &partition : session_.plan().partitions()) {
            for (const Node &node : partition.graph.nodes)
                all.emplace_back(&node, times_.contains(&node) ? times_.at(&node) : 0);
        }
        return all;
    }

    double milliseconds() const
    {
        return std::accumulate(times_.begin(), times_.end(), 0.0,
                               [](double sum, const auto &step) { return sum + step.second; });
    }

private:
    Session session_;
    std::vector<Tensor> outputs_;
    std::map<const Node *, double> times_;
};

void timeInTurn(Variant &first, Variant &second, TensorList inputs)
{
    for (int round = 0; round < kMostRounds; ++round) {
        if (round >= kFewestRounds &&
            round * (first.milliseconds() + second.milliseconds()) > kTimingMilliseconds)
            return;
        first.time(inputs);
        second.time(inputs);
    }
}

/// In running order.
std::vector<size_t> quickerLayers(const Variant &floats, const Variant &narrow, LayerSet candidates)
{
    const auto before = floats.times();
    const auto after = narrow.times();
    std::vector<size_t> quicker;
    // Steps are judged together until one ends in both plans.
    size_t judged = 0;
    double floatTime = 0;
    double narrowTime = 0;
    for (size_t step = 0; step < before.size(); ++step) {
        if (const auto key = layerKeyOf(*before[step].first); key && candidates.erase(*key) > 0)
            quicker.push_back(*key);
        floatTime += before[step].second;
        narrowTime += after[step].second;
        if (before[step].second == 0 || after[step].second == 0)
            continue;
        if (narrowTime > (1 - kLeastGain) * floatTime)
            quicker.resize(judged);
        judged = quicker.size();
        floatTime = narrowTime = 0;
    }
    return quicker;
}

/// Rounding may decide a near tie, which reorders all that follows. So each ranking becomes a
/// further input, and the scores that it was made from a further output. `rankings` gets those
/// nodes.
Graph withRankingsGiven(Graph graph, std::vector<NodeId> &rankings)
{
    for (NodeId id = 0, end = graph.size(); id < end; ++id) {
        if (!graph[id].as<ops::TopK>())
            continue;
        const NodeId scores = graph[id].inputs[0];
        graph.nodes[id] = {ops::Input{graph[id].type}, {}, graph[id].type, {}};
        graph.inputs.push_back(id);
        graph.outputs.push_back(scores);
        rankings.push_back(id);
    }
    return graph;
}

/// Scores may all be near zero for a picture of nothing, so their logits become outputs too.
Graph withLogits(Graph graph)
{
    constexpr ops::Unary sigmoid{ops::Unary::Kind::Sigmoid};
    for (NodeId id = 0, end = graph.size(); id < end; ++id) {
        Node node = graph[id];
        if (const auto *function = node.as<ops::Unary>(); function && *function == sigmoid)
            graph.outputs.push_back(node.inputs[0]);
        if (const auto *conv = node.as<ops::Conv>(); conv && conv->activation == sigmoid) {
            ops::Conv linear = *conv;
            linear.activation = {};
            node.op = std::move(linear);
            graph.outputs.push_back(graph.size());
            graph.nodes.push_back(std::move(node));
        }
    }
    return graph;
}

/// Takes in layers as long as the outputs stay close, and halves any run of them that goes too far.
class LayerSifter {
public:
    LayerSifter(const Graph &graph, std::span<const std::vector<Tensor>> samples,
                const NarrowCpu &cpu, int threads)
        : graph_(withLogits(withRankingsGiven(graph, rankings_))),
          samples_(samples.begin(), samples.end()), cpu_(cpu), threads_(threads)
    {
        const auto inFloats = [&](const Graph &part, TensorList inputs) {
            Variant floats(part, cpu.open(filterOf({})), threads);
            const TensorList outputs = floats.run(inputs);
            return std::vector(outputs.begin(), outputs.end());
        };
        Graph ranking = graph;
        ranking.outputs = rankings_;
        ranking = withoutDeadNodes(std::move(ranking));
        for (std::vector<Tensor> &inputs : samples_) {
            std::ranges::copy(inFloats(ranking, inputs), std::back_inserter(inputs));
            expected_.push_back(inFloats(graph_, inputs));
        }
    }

    LayerSet sift(std::span<const size_t> layers) const
    {
        LayerSet kept;
        // The longest runs come first, in case the tries run out.
        std::vector runs{layers};
        for (size_t next = 0; next < std::min<size_t>(runs.size(), kMostTries); ++next) {
            const std::span<const size_t> run = runs[next];
            LayerSet more = kept;
            more.insert(run.begin(), run.end());
            if (staysClose(more))
                kept = std::move(more);
            else if (run.size() > 1)
                runs.insert(runs.end(), {run.first(run.size() / 2), run.subspan(run.size() / 2)});
        }
        return kept;
    }

private:
    bool staysClose(const LayerSet &layers) const
    {
        Variant variant(graph_, cpu_.open(filterOf(layers)), threads_);
        for (size_t i = 0; i < samples_.size(); ++i) {
            if (!(comparison_.worst(variant.run(samples_[i]), expected_[i]).error <=
                  kMostNarrowError))
                return false;
        }
        return true;
    }

    std::vector<NodeId> rankings_;
    Graph graph_;
    std::vector<std::vector<Tensor>> samples_;
    const NarrowCpu &cpu_;
    int threads_;
    Comparison comparison_{graph_};
    std::vector<std::vector<Tensor>> expected_;
};

} // namespace

NodeFilter filterOf(LayerSet layers)
{
    return [layers = std::move(layers)](const Node &node) {
        const auto key = layerKeyOf(node);
        return key && layers.contains(*key);
    };
}

PrecisionFindings tryPrecision(const Graph &graph, std::span<const std::vector<Tensor>> samples,
                               const NarrowCpu &cpu, int threads)
{
    LayerSet candidates;
    const auto note = [&](const Node &node) {
        const auto key = layerKeyOf(node);
        if (key)
            candidates.insert(*key);
        return key.has_value();
    };
    // While these two live, every other variant finds its weights packed.
    Variant narrow(graph, cpu.open(note), threads);
    PrecisionFindings findings{.candidates = candidates.size()};
    if (candidates.empty())
        return findings;
    Variant floats(graph, cpu.open(filterOf({})), threads);
    timeInTurn(floats, narrow, samples[0]);

    const std::vector<size_t> quicker = quickerLayers(floats, narrow, candidates);
    findings.quicker = quicker.size();
    if (!quicker.empty())
        findings.chosen = LayerSifter(graph, samples, cpu, threads).sift(quicker);
    if (!findings.chosen.empty()) {
        Variant again(graph, cpu.open(filterOf({})), threads);
        Variant mixed(graph, cpu.open(filterOf(findings.chosen)), threads);
        timeInTurn(again, mixed, samples[0]);
        findings.floatMilliseconds = again.milliseconds();
        findings.narrowMilliseconds = mixed.milliseconds();
        if (mixed.milliseconds() > (1 - kLeastGain) * again.milliseconds())
            findings.chosen.clear();
    }
    return findings;
}

} // namespace onnxinfer
