#include "engine/quantise/quantise.h"

#include "engine/base/error.h"
#include "engine/quantise/equalisation.h"
#include "engine/quantise/folding.h"
#include "engine/quantise/opset.h"
#include "engine/quantise/pairs.h"
#include "engine/quantise/sensitivity.h"

#include <cmath>

namespace onnxinfer::quantise {
namespace {

/// Ranges need every sample. Peaks and means of channels settle sooner.
constexpr size_t kSamplesForPeaks = 32;
constexpr size_t kSamplesForMeans = 16;
/// Each layer's trial runs on fewer where all trials would come to more multiplications.
constexpr size_t kSamplesForTrials = 8;
constexpr double kWorkForTrials = 6e11;
/// Less than this share of the work gains nothing.
constexpr double kSmallShare = 0.005;

/// In opset 13 if it can be, and else in the first that has pairs.
SourceModel inOpsetForPairs(const Workbench &bench, const Request &request,
                            std::vector<std::string> &warnings)
{
    const SourceModel &source = bench.original.source();
    const Shapes shapes = foreseeShapes(bench, source, valuesThatGuideRaising(source.graph),
                                        request.samples.inputs(0));
    const auto raisedTo = [&](int opset) {
        SourceModel model = copyOf(source);
        splitFusedConvolutions(model);
        raiseOpset(model, std::max(source.opset, opset), shapes);
        return model;
    };
    try {
        return raisedTo(kOpsetOfChannelScales);
    } catch (const Error &error) {
        warnings.push_back(fmt::format("each layer's weights have only one scale, which is less "
                                       "exact, since {}; export the model in opset 13 or later",
                                       error.what()));
    }
    try {
        return raisedTo(kOpsetOfPairs);
    } catch (const Error &error) {
        fail("its opset {} has no quantisation, and {}; export the model in opset 13 or later",
             source.opset, error.what());
    }
}

Advance taskOf(const Request &request, std::string_view task)
{
    return [&request, task](double done) {
        if (request.progress)
            request.progress(task, done);
    };
}

/// Of a model that is ready for its pairs.
class Quantiser {
public:
    Quantiser(const Workbench &bench, const Request &request, const SourceModel &model)
        : bench_(bench), request_(request), model_(model), network_(model.graph),
          work_(bench, model, request.samples),
          ranges_(bench, model, placePairs(network_, allLayers(), request.scheme.pairs).values,
                  request.samples, request.extremes, request.scheme.isSymmetric,
                  taskOf(request, "measuring ranges"))
    {
    }

    void quantiseInto(Outcome &outcome)
    {
        for (const Layer &layer : network_.layers) {
            if (!ranges_.values().contains(network_.dataOf(layer)))
                inFloats_[layer.node] = FloatLayer::Reason::Unsuited;
            else if (isSmall(layer))
                inFloats_[layer.node] = FloatLayer::Reason::Small;
        }
        require(inFloats_.size() < network_.layers.size(),
                "it computes infinities or NaN from these pictures; check how they are prepared");
        if (request_.floatShare != 0) {
            for (const size_t node : chooseFloatLayers(trySuspects(), request_.floatShare))
                inFloats_[node] = FloatLayer::Reason::Sensitive;
        }

        const Placement placement = place();
        const StepsByValue steps = ranges_.stepsFor(network_, placement);
        const MeansByLayer means = meansFor(placement, steps, "correcting biases");
        outcome.model = withPairs(model_, network_, placement, steps, means, request_.scheme);
        outcome.summary.integerLayers = placement.integerLayers.size();
        outcome.summary.integerShare = work_.shareOf(placement.integerLayers);
        listFloatLayers(outcome.summary.floatLayers);
    }

private:
    LayerSet allLayers() const
    {
        LayerSet layers;
        for (const Layer &layer : network_.layers)
            layers.insert(layer.node);
        return layers;
    }

    /// On an NPU, a layer in floats costs more than its work.
    bool isSmall(const Layer &layer) const
    {
        return request_.scheme.pairs == Pairs::BetweenLayers &&
               work_.onVectors.contains(layer.node) && work_.shares.at(layer.node) < kSmallShare;
    }

    Placement place() const
    {
        LayerSet layers = allLayers();
        std::erase_if(layers, [&](size_t node) { return inFloats_.contains(node); });
        return placePairs(network_, layers, request_.scheme.pairs, &ranges_.values());
    }

    MeansByLayer meansFor(const Placement &placement, const StepsByValue &steps,
                          std::string_view task) const
    {
        return measureMeans(bench_, model_, placement.integerLayers, steps,
                            request_.samples.atMost(kSamplesForMeans), taskOf(request_, task));
    }

    /// The pairs of `whole` that go if `layers` stay in floats.
    Placement partFor(const LayerSet &layers, const Placement &whole) const
    {
        Placement part{layers};
        const auto take = [&](const std::string &value) {
            for (const Slot slot : network_.wiring.readers(value)) {
                if (whole.readers.contains(slot) &&
                    !onlyMoves(network_, model_.graph.nodes[slot.node])) {
                    part.readers.insert(slot);
                    part.values.insert(value);
                }
            }
        };
        take(model_.graph.nodes[*layers.begin()].inputs[0]);
        for (const size_t node : request_.scheme.pairs == Pairs::Everywhere ? layers : LayerSet())
            take(model_.graph.nodes[node].outputs[0]);
        return part;
    }

    std::vector<Suspect> trySuspects() const
    {
        const Placement whole = place();
        const StepsByValue steps = ranges_.stepsFor(network_, whole);
        const MeansByLayer means = meansFor(whole, steps, "measuring means");
        std::map<std::string, LayerSet> byData;
        for (const size_t node : whole.integerLayers)
            byData[model_.graph.nodes[node].inputs[0]].insert(node);

        const double affordable = std::ceil(kWorkForTrials / work_.total / double(byData.size()));
        const NoiseMeter meter(bench_, model_, request_.samples.atMost(kSamplesForTrials),
                               size_t(affordable));
        const Advance advance = taskOf(request_, "trying each layer");
        std::vector<Suspect> suspects;
        for (const auto &[data, layers] : byData) {
            SourceModel trial =
                withPairs(model_, network_, partFor(layers, whole), steps, means, request_.scheme);
            suspects.push_back({layers, work_.shareOf(layers), meter.noiseOf(std::move(trial))});
            advance(double(suspects.size()) / double(byData.size()));
        }
        return suspects;
    }

    void listFloatLayers(std::vector<FloatLayer> &list) const
    {
        const auto hasWeights = [&](const SourceNode &node) {
            return isOneOf(node, {"Conv", "ConvTranspose", "GRU", "LSTM", "RNN"}) ||
                   (isOneOf(node, {"Gemm", "MatMul"}) && !network_.isData(node.inputs[1]));
        };
        const auto addUnsuited = [&](const SourceGraph &graph) {
            for (const SourceNode &node : graph.nodes) {
                if (hasWeights(node))
                    list.push_back({node.name, FloatLayer::Reason::Unsuited});
            }
        };
        for (size_t place = 0; place < model_.graph.nodes.size(); ++place) {
            const SourceNode &node = model_.graph.nodes[place];
            const bool isUsual = isOneOf(node, {"Conv", "Gemm", "MatMul"});
            if (const auto reason = inFloats_.find(place); reason != inFloats_.end())
                list.push_back({node.name, reason->second});
            else if (!network_.layerAt(place) && hasWeights(node))
                list.push_back({node.name, isUsual && network_.isInHead[place]
                                               ? FloatLayer::Reason::InHead
                                               : FloatLayer::Reason::Unsuited});
            for (SourceGraph *subgraph : node.subgraphs())
                forEachGraph(*subgraph, addUnsuited);
        }
    }

    const Workbench &bench_;
    const Request &request_;
    const SourceModel &model_;
    Network network_;
    Work work_;
    Ranges ranges_;
    std::map<size_t, FloatLayer::Reason> inFloats_;
};

} // namespace

void requireFloats(const OnnxModel &model)
{
    SourceModel copy = copyOf(model.source());
    forEachGraph(copy.graph, [](const SourceGraph &graph) {
        for (const SourceNode &node : graph.nodes) {
            const auto has = [&](const char *word) {
                return node.type.find(word) != std::string::npos;
            };
            require(std::ranges::none_of(
                        std::array{"uantize", "QLinear", "QGemm", "Integer", "NBits", "Bnb4"}, has),
                    "it is quantised already, as its {} shows; start from the model in floats",
                    describe(node));
        }
    });
}

Outcome quantiseModel(const Workbench &bench, const Request &request)
{
    requireFloats(bench.original);
    const MemoryQuota::InForce quota(bench.original.quota());
    Outcome outcome;
    SourceModel model = inOpsetForPairs(bench, request, outcome.warnings);
    widenHalves(model);
    foldWeights(model);
    foldIntoLayers(model);
    require(!Network(model.graph).layers.empty(),
            "it has no Conv, Gemm or MatMul with constant weights outside its subgraphs and its "
            "head, so nothing would run on integers; use it as it is");
    // With one scale for all filters, the weights would lose what the data gains.
    if (model.opset >= kOpsetOfChannelScales && request.scheme.hasScaleForEachFilter)
        equaliseChannels(bench, model, request.samples.atMost(kSamplesForPeaks),
                         taskOf(request, "balancing channels"));
    Quantiser(bench, request, model).quantiseInto(outcome);
    return outcome;
}

} // namespace onnxinfer::quantise
