#include "tools/verify/diagnosis.h"

#include "engine/base/error.h"
#include "engine/base/memory_quota.h"
#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "engine/ops/movement.h"
#include "engine/ops/selection.h"
#include "engine/ops/unary.h"
#include "engine/runtime/comparison.h"
#include "engine/runtime/thread_pool.h"

#include <cmath>
#include <numeric>
#include <set>

namespace onnxinfer::tools {
namespace {

using Cause = Departure::Cause;
using NodeIds = std::vector<NodeId>;
using Values = std::map<NodeId, Tensor>;

/// The tolerance is for the roundings of a whole network. One step may add this share of it.
constexpr double kStepsShare = 0.1;
/// Two ways of summing in float32 stay under this.
constexpr double kFloatNoise = 1e-4;
constexpr float kLargestHalf = 65504;
/// Of the values that one run brings back. The host holds them three times.
constexpr size_t kBytesAtOnce = mebibytes(128);

/// It computes `wanted`. Where a node reads one that is `given`, it gets that value instead, from a
/// further input. Those come in the order of their nodes.
Graph cutOf(const Graph &whole, const NodeIds &wanted, const Values &given = {})
{
    Graph cut{.weights = whole.weights};
    NodeIds computed(whole.size());
    NodeIds read(whole.size());
    NodeIds furtherInputs;
    for (NodeId id = 0; id < whole.size(); ++id) {
        Node &node = cut.nodes.emplace_back(whole[id]);
        for (NodeId &input : node.inputs)
            input = read[input];
        read[id] = computed[id] = cut.size() - 1;
        if (given.contains(id)) {
            furtherInputs.push_back(read[id] = cut.size());
            cut.nodes.push_back({ops::Input{whole[id].type}, {}, whole[id].type, {}});
        }
    }
    for (const NodeId id : whole.inputs)
        cut.inputs.push_back(computed[id]);
    cut.inputs.insert(cut.inputs.end(), furtherInputs.begin(), furtherInputs.end());
    for (const NodeId id : wanted)
        cut.outputs.push_back(computed[id]);
    return withoutDeadNodes(std::move(cut));
}

std::vector<Tensor> followedBy(std::vector<Tensor> inputs, const Values &given)
{
    for (const auto &[id, value] : given)
        inputs.push_back(value);
    return inputs;
}

bool quantises(const Node &node)
{
    constexpr auto quantise = ops::Unary::Kind::Quantise;
    const auto *conv = node.as<ops::Conv>();
    const auto *function = node.as<ops::Unary>();
    return conv ? conv->activation.kind == quantise || conv->finalActivation.kind == quantise
                : function && function->kind == quantise;
}

/// For values that count steps of 8 bits, where a tie may go either way and zero lies anywhere.
double errorInSteps(const Tensor &got, const Tensor &expected)
{
    std::vector<float> x = got.toVector<float>();
    std::vector<float> y = expected.toVector<float>();
    const bool hasZeroPoint = !isFloat(expected.element()) && y.size() > 1;
    const auto mean =
        float(hasZeroPoint ? std::reduce(y.begin(), y.end(), 0.0) / double(y.size()) : 0);
    for (size_t i = 0; i < x.size(); ++i) {
        x[i] += std::clamp(y[i] - x[i], -1.0f, 1.0f) - mean;
        y[i] -= mean;
    }
    return relativeError(Tensor::of(got.shape(), x), Tensor::of(got.shape(), y));
}

/// A step is what lies between two values that can be brought back from the device, its taps.
class Examination {
public:
    Examination(const Graph &graph, const Contestants &contestants, double tolerance)
        : graph_(graph), contestants_(contestants), tolerance_(tolerance),
          isQuantised_(roundsToBytes(graph))
    {
        // A device that reads pairs of roundings has no value between the two ends of one.
        const bool needsPairs = contestants.device.traits().takesQdq;
        std::vector<bool> isBeforeRounding(graph.size());
        for (NodeId id = graph.size() - 1; id >= 0; --id) {
            const Node &node = graph[id];
            const bool rounds = quantises(node);
            for (const NodeId input : node.inputs)
                isBeforeRounding[input] = isBeforeRounding[input] || isBeforeRounding[id] || rounds;
            const bool isHidden =
                node.as<ops::Reshape>() || (needsPairs && isBeforeRounding[id] && !rounds);
            if (node.isComputed() && (!isHidden || isOutput(id) || decidesTies(graph, node)))
                taps_.insert(id);
        }
    }

    Diagnosis diagnose(std::span<const WitnessedPart::Run> runs)
    {
        Comparison::Mismatch worst;
        // The worst run is gone through, or the last if all are right.
        const WitnessedPart::Run *chosen = &runs.back();
        for (const WitnessedPart::Run &run : runs) {
            inputs_ = run.inputs;
            const Comparison::Mismatch mismatch = mismatchOf(run.outputs);
            if (mismatch.error > std::max(worst.error, tolerance_))
                chosen = &run;
            if (mismatch.error > worst.error)
                worst = mismatch;
        }
        inputs_ = chosen->inputs;

        Diagnosis diagnosis{.error = worst.error};
        std::vector<Step> steps;
        attempt(diagnosis, [&] { steps = trace(); });
        if (isQuantised_ && worst.error <= tolerance_)
            steps = withoutDeadErrors(std::move(steps));
        diagnosis.steps = steps.size();
        const double limit = kStepsShare * tolerance_;
        diagnosis.isUnexplained = !isTraced_ && worst.error > limit;
        for (const Step &step : steps) {
            diagnosis.largestStepError = std::max(diagnosis.largestStepError, step.own);
            if (step.own > limit)
                diagnosis.departures.push_back(faultAt(step.tap, Cause::Broken, step.own, limit));
        }
        if (!diagnosis.departures.empty())
            return diagnosis;

        const auto firstPast = [&](double error) {
            return std::ranges::find_if(steps, [=](const Step &step) { return step.all > error; });
        };
        if (worst.error <= tolerance_) {
            if (const auto step = firstPast(kFloatNoise); step != steps.end())
                diagnosis.departures = {at(step->tap, Cause::Rounding, step->all, tolerance_)};
        } else if (std::isfinite(worst.error) && tracedError() > worst.error / 2) {
            // A piece of an output may be far off while the whole of it is not.
            const auto step = firstPast(tolerance_);
            diagnosis.departures = {
                step != steps.end()
                    ? at(step->tap, Cause::Accumulation, step->all, tolerance_)
                    : at(worst.piece, Cause::Accumulation, worst.error, tolerance_)};
        } else {
            diagnosis.departures = {at(worst.piece, Cause::Unlocated, worst.error, tolerance_)};
            attempt(diagnosis, [&] {
                if (auto found = bisect())
                    diagnosis.departures = {std::move(*found)};
            });
        }
        return diagnosis;
    }

private:
    struct Step {
        NodeId tap;
        /// Against the CPU on the device's own inputs to the step, and against the CPU throughout.
        double own;
        double all;
    };

    /// A compiler may refuse a graph that it was not made for, or have compiled beforehand.
    static void attempt(Diagnosis &diagnosis, const std::function<void()> &action)
    {
        try {
            action();
        } catch (const DeviceCrash &) {
            throw;
        } catch (const DeviceFailure &failure) {
            diagnosis.obstacle = failure.what();
        } catch (const Error &error) {
            diagnosis.obstacle = error.what();
        }
    }

    bool isOutput(NodeId id) const { return std::ranges::count(graph_.outputs, id) > 0; }

    std::vector<Tensor> runOn(const Accelerator &accelerator, const Graph &graph,
                              TensorList inputs) const
    {
        const std::vector<TensorType> types = graph.typesOf(graph.outputs);
        std::vector<Tensor> outputs(types.begin(), types.end());
        const std::shared_ptr<ThreadPool> pool = ThreadPool::shared();
        Team team(*pool, contestants_.threads);
        accelerator.compile(graph)
            ->instantiate(contestants_.threads)
            ->run(inputs, outputs, {team, {}, {}});
        return outputs;
    }

    Values valuesOn(const Accelerator &accelerator, const NodeIds &wanted,
                    const Values &given = {}) const
    {
        const std::vector<Tensor> outputs =
            runOn(accelerator, cutOf(graph_, wanted, given), followedBy(inputs_, given));
        Values values;
        for (size_t i = 0; i < wanted.size(); ++i)
            values[wanted[i]] = outputs[i];
        return values;
    }

    /// The decisions up to `last` that other nodes compute with. A guard allows none, so only a
    /// CPU in 16 bits has them.
    std::set<NodeId> innerDecisions(NodeId last) const
    {
        std::set<NodeId> found;
        for (NodeId id = 0; id <= last; ++id) {
            const Node &node = graph_[id];
            for (const NodeId input : node.inputs) {
                const NodeId source = rankingIn(graph_, input).value_or(input);
                if (!node.as<ops::Reshape>() && !node.as<ops::Cast>() &&
                    decidesTies(graph_, graph_[source]))
                    found.insert(source);
            }
        }
        return found;
    }

    static Values only(const Values &values, const std::set<NodeId> &ids)
    {
        Values chosen;
        for (const NodeId id : ids)
            chosen[id] = values.at(id);
        return chosen;
    }

    /// Of `wanted` in `got`, where the CPU takes the device's side in every tie.
    Comparison::Mismatch mismatchOf(const NodeIds &wanted, const Values &got) const
    {
        const Values decisions = only(got, innerDecisions(std::ranges::max(wanted)));
        const Graph cut = cutOf(graph_, wanted, decisions);
        const Comparison comparison(cut);
        std::vector<Tensor> outputs;
        for (const NodeId id : wanted)
            outputs.push_back(got.at(id));
        Comparison::Mismatch worst =
            comparison.worst(outputs, runOn(contestants_.cpu, comparison.withScores(),
                                            followedBy(inputs_, decisions)));
        // A cut numbers its nodes anew.
        const auto same = std::ranges::find_if(graph_.nodes, [&](const Node &node) {
            return node.origins == cut[worst.piece].origins && node.type == cut[worst.piece].type;
        });
        worst.piece = same != graph_.nodes.end() ? NodeId(same - graph_.nodes.begin()) : wanted[0];
        return worst;
    }

    Comparison::Mismatch mismatchAfresh(const NodeIds &wanted) const
    {
        std::set<NodeId> needed = innerDecisions(std::ranges::max(wanted));
        needed.insert(wanted.begin(), wanted.end());
        return mismatchOf(wanted, valuesOn(contestants_.device, {needed.begin(), needed.end()}));
    }

    Comparison::Mismatch mismatchOf(TensorList outputs) const
    {
        if (!innerDecisions(graph_.size() - 1).empty())
            return mismatchAfresh(graph_.outputs);
        Values got;
        for (size_t i = 0; i < outputs.size(); ++i)
            got[graph_.outputs[i]] = outputs[i];
        return mismatchOf(graph_.outputs, got);
    }

    /// The nodes of the step that ends in `tap`, from the last, and the taps that it reads.
    std::pair<NodeIds, NodeIds> stepOf(NodeId tap) const
    {
        NodeIds own;
        NodeIds read;
        for (std::set<NodeId> pending{tap}; !pending.empty();) {
            const NodeId id = pending.extract(std::prev(pending.end())).value();
            if (id != tap && taps_.contains(id)) {
                read.push_back(id);
            } else if (graph_[id].isComputed()) {
                own.push_back(id);
                pending.insert(graph_[id].inputs.begin(), graph_[id].inputs.end());
            }
        }
        return {own, read};
    }

    double errorOf(const Tensor &got, const Tensor &expected) const
    {
        const auto isWhole = [](float value) { return value == std::round(value); };
        const bool countsSteps = isQuantised_ && expected.element() != DataType::Bool &&
                                 expected.element() != DataType::Int64 &&
                                 std::ranges::all_of(expected.toVector<float>(), isWhole);
        return countsSteps ? errorInSteps(got, expected) : relativeError(got, expected);
    }

    /// Brings back every tap, a batch of them at a time.
    std::vector<Step> trace()
    {
        const std::set<NodeId> decisions = innerDecisions(graph_.size() - 1);
        std::vector<Step> steps;
        for (auto next = taps_.begin(); next != taps_.end();) {
            NodeIds batch;
            for (size_t bytes = 0; next != taps_.end() && bytes < kBytesAtOnce; ++next)
                bytes += graph_[batch.emplace_back(*next)].type.byteSize();
            std::set<NodeId> needed = decisions;
            for (const NodeId tap : batch) {
                const NodeIds read = stepOf(tap).second;
                needed.insert(read.begin(), read.end());
                needed.insert(tap);
            }

            const Values got = valuesOn(contestants_.device, {needed.begin(), needed.end()});
            const Values alone = valuesOn(contestants_.cpu, batch, got);
            const Values throughout = valuesOn(contestants_.cpu, batch, only(got, decisions));
            for (const NodeId tap : batch) {
                if (isOutput(tap) || decisions.contains(tap))
                    traced_[tap] = got.at(tap);
                if (!rankingIn(graph_, tap))
                    steps.push_back({tap, errorOf(got.at(tap), alone.at(tap)),
                                     errorOf(got.at(tap), throughout.at(tap))});
            }
        }
        isTraced_ = true;
        return steps;
    }

    /// A channel that training has killed has a tiny scale, at which a device's integers may
    /// overflow. The next layer that mixes channels has weights of zero for it.
    std::vector<Step> withoutDeadErrors(std::vector<Step> steps) const
    {
        constexpr double kShareThatIsLeft = 0.2;
        // An activation, a depthwise layer and another activation may come before it.
        constexpr int kMostStepsToDie = 4;
        // By tap, the largest error among its readers, where each may pass it on a few times.
        std::map<NodeId, double> left;
        const auto leftOf = [&](NodeId tap) {
            return left.contains(tap) && !isOutput(tap) ? left.at(tap) : HUGE_VAL;
        };
        for (int round = 0; round < kMostStepsToDie; ++round) {
            std::map<NodeId, double> further;
            for (const Step &step : steps) {
                for (const NodeId read : stepOf(step.tap).second)
                    further[read] = std::max(further[read], std::min(step.all, leftOf(step.tap)));
            }
            left = std::move(further);
        }
        std::erase_if(steps, [&](const Step &step) {
            return step.own > tolerance_ &&
                   leftOf(step.tap) < std::min(tolerance_, kShareThatIsLeft * step.own);
        });
        return steps;
    }

    /// Of the outputs, in the runs whose steps were checked.
    double tracedError() const { return isTraced_ ? mismatchOf(graph_.outputs, traced_).error : 0; }

    /// The first tap after which the graph, cut there and otherwise as it is, comes out wrong.
    std::optional<Departure> bisect() const
    {
        const NodeIds taps(taps_.begin(), taps_.end());
        std::optional<Departure> first;
        for (size_t low = 0, high = taps.size(); low < high;) {
            const size_t middle = (low + high) / 2;
            std::set<NodeId> live(graph_.outputs.begin(), graph_.outputs.end());
            live.insert(taps[middle]);
            for (const NodeId later : std::span(taps).subspan(middle + 1)) {
                const NodeIds read = stepOf(later).second;
                live.insert(read.begin(), read.end());
            }
            const double error =
                mismatchAfresh({live.begin(), live.upper_bound(taps[middle])}).error;
            if (error > tolerance_) {
                first = faultAt(taps[middle], isTraced_ ? Cause::Context : Cause::Broken, error,
                                tolerance_);
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return first;
    }

    bool passesHalves(NodeId tap) const
    {
        NodeIds near = stepOf(tap).second;
        near.push_back(tap);
        std::vector<Tensor> values = near.size() == 1 ? inputs_ : std::vector<Tensor>();
        for (const auto &[id, value] : valuesOn(contestants_.cpu, near))
            values.push_back(value);
        return std::ranges::any_of(values, [](const Tensor &value) {
            return std::ranges::any_of(value.toVector<float>(), [](float x) {
                return std::isfinite(x) && std::abs(x) > kLargestHalf;
            });
        });
    }

    Departure faultAt(NodeId tap, Cause cause, double error, double limit) const
    {
        return at(tap, std::isinf(error) && passesHalves(tap) ? Cause::Overflow : cause, error,
                  limit);
    }

    /// The step goes by the node that does most of its work.
    Departure at(NodeId tap, Cause cause, double error, double limit) const
    {
        auto [own, read] = stepOf(tap);
        if (own.empty())
            own = {tap};
        const auto workOf = [&](NodeId id) {
            return graph_[id].op.work(graph_.typesOf(graph_[id].inputs), graph_[id].type);
        };
        std::ranges::sort(own, std::greater(),
                          [&](NodeId id) { return std::pair(workOf(id), -id); });
        // The casts that follow a rounding still bear the names of the step before.
        std::set<std::string> earlier;
        for (const NodeId before : read) {
            for (const NodeId id : stepOf(before).first)
                earlier.insert(graph_[id].origins.begin(), graph_[id].origins.end());
        }

        Departure departure{cause, {}, std::string(graph_[own[0]].op.name()), error, limit};
        for (const NodeId id : own) {
            const bool isSlight = id != tap && workOf(id) <= double(graph_[id].type.count());
            for (const std::string &name : graph_[id].origins) {
                if (std::ranges::count(departure.nodes, name) == 0 &&
                    !(isSlight && earlier.contains(name)))
                    departure.nodes.push_back(name);
            }
        }
        return departure;
    }

    const Graph &graph_;
    Contestants contestants_;
    double tolerance_;
    bool isQuantised_;
    std::set<NodeId> taps_;
    /// Of the run that is being gone through.
    std::vector<Tensor> inputs_;
    Values traced_;
    bool isTraced_ = false;
};

} // namespace

bool decidesTies(const Graph &graph, const Node &node)
{
    const auto *binary = node.as<ops::Binary>();
    return node.as<ops::TopK>() ||
           (binary && binary->compares() && std::ranges::all_of(node.inputs, [&](NodeId id) {
                return isFloat(graph[id].type.element) && !graph[id].constant();
            }));
}

Diagnosis diagnose(const WitnessedPart &part, const Contestants &contestants, double tolerance)
{
    return Examination(part.graph, contestants, tolerance).diagnose(part.runs);
}

} // namespace onnxinfer::tools
