#include "accelerators/cpu/chain.h"

#include "engine/ops/conv.h"
#include "engine/ops/pool.h"

#include <cstring>
#include <numeric>

namespace onnxinfer::cpu {
namespace {

using ops::Conv;

/// A smaller value stays in a core's second-level cache anyway.
constexpr int64_t kFewestChainedFloats = 100 * 1024;
/// Each link's weights, and all the bands together, must stay there.
constexpr int64_t kMostChainedWeights = 16 * 1024;
constexpr int64_t kChainBytes = 384 * 1024;
/// Besides a pool at the end.
constexpr int kMostLinks = 3;

bool canBeLink(const Graph &graph, NodeId id, const KernelDefinition &kernel)
{
    const Node &node = graph[id];
    return kernel.worksByRows && node.type.rank() == 4 && node.type.shape[0] == 1 &&
           (node.as<ops::Pool>() ||
            graph[node.inputs[Conv::Weights]].type.count() <= kMostChainedWeights);
}

bool isPointwiseLayer(const Node &node)
{
    return node.as<Conv>() && node.as<Conv>()->isPointwise();
}

} // namespace

std::vector<NodeId> findChains(const Graph &graph, std::span<const KernelDefinition *const> kernels)
{
    std::vector<NodeId> ends(graph.nodes.size());
    std::iota(ends.begin(), ends.end(), 0);
    const std::vector<int> uses = graph.useCounts();
    // The node that runs after this one, and how many links there are from it on.
    NodeId next = 0;
    int links = 0;
    for (NodeId id = graph.size() - 1; id >= 0; --id) {
        if (!kernels[id])
            continue;
        const bool isLink = canBeLink(graph, id, *kernels[id]);
        // Between two pointwise layers, the value is at its narrowest.
        const bool joins = isLink && graph[id].as<Conv>() && links > 0 && uses[id] == 1 &&
                           graph[next].inputs[Conv::Data] == id &&
                           graph[id].type.count() >= kFewestChainedFloats &&
                           links < kMostLinks + (graph[ends[next]].as<ops::Pool>() ? 1 : 0) &&
                           !(isPointwiseLayer(graph[id]) && isPointwiseLayer(graph[next]));
        if (joins)
            ends[id] = ends[next];
        links = joins ? links + 1 : isLink ? 1 : 0;
        next = id;
    }
    return ends;
}

bool Chain::pays(const Node &last, int threads)
{
    constexpr int64_t fewestRowsEach = 12;
    return threads == 1 || last.type.shape[1] >= fewestRowsEach * threads;
}

Chain::Chain(std::vector<Link> links, int threads) : links_(std::move(links)), bands_(threads)
{
    const size_t last = links_.size() - 1;
    const auto bytesBehind = [&](int64_t rows) {
        const std::vector<int64_t> behind = rowsBehind(rows);
        int64_t bytes = 0;
        for (size_t link = 0; link < last; ++link)
            bytes += behind[link] * rowBytes(link);
        return bytes;
    };
    while (step_ < height(last) && bytesBehind(step_ + 1) <= kChainBytes)
        ++step_;

    const std::vector<int64_t> rows = rowsBehind(step_);
    for (std::vector<Band> &bands : bands_) {
        bands.resize(links_.size());
        for (size_t link = 0; link < last; ++link)
            bands[link].memory = Tensor({DataType::UInt8, {rows[link], rowBytes(link)}});
    }
}

int64_t Chain::rowBytes(size_t link) const
{
    const auto &[type, pitch] = links_[link].output;
    return type.shape[2] * pitch * int64_t(sizeOf(type.element));
}

const ops::WindowAxis &Chain::window(size_t link) const
{
    const Node &node = *links_[link].node;
    return (node.as<Conv>() ? node.as<Conv>()->window : node.as<ops::Pool>()->window)[0];
}

std::vector<int64_t> Chain::rowsBehind(int64_t rows) const
{
    std::vector<int64_t> behind(links_.size(), rows);
    for (size_t link = links_.size() - 1; link > 0; --link)
        behind[link - 1] = std::min(
            (behind[link] - 1) * window(link).stride + window(link).extent(), height(link - 1));
    return behind;
}

void Chain::advance(std::span<Band> bands, Range rows, int slot) const
{
    bands.back().fresh = rows;
    for (size_t link = bands.size() - 1; link > 0; --link) {
        const Range wanted = bands[link].fresh;
        Band &band = bands[link - 1];
        band.fresh = {};
        if (wanted.count == 0)
            continue;
        const int64_t first = std::max<int64_t>(window(link).source(wanted.first, 0), 0);
        const int64_t end = std::min(
            window(link).source(wanted.end() - 1, 0) + window(link).extent(), height(link - 1));
        const int64_t kept = std::max<int64_t>(band.held.end() - first, 0);
        const int64_t step = rowBytes(link - 1);
        std::byte *const memory = band.memory.bytes();
        if (kept > 0)
            std::memmove(memory, memory + (first - band.held.first) * step, kept * step);
        band.held = {first, end - first};
        band.fresh = {first + kept, end - first - kept};
        // The kernels count rows from the top of the picture.
        band.at.output = bands[link].at.inputs[Conv::Data] = memory - first * step;
    }
    for (size_t link = 0; link < bands.size(); ++link)
        links_[link].kernel->runRows(bands[link].at, bands[link].fresh, slot);
}

void Chain::run(std::span<const Addresses> at, Team &team)
{
    const int64_t rows = height(links_.size() - 1);
    // A stop is noticed only between two parts.
    constexpr int64_t mostPixels = 1 << 17;
    const int64_t parts = roundUp(
        divideRoundingUp(Operand{links_.back().node->type}.rows(), mostPixels), std::ssize(bands_));
    team.forEach(parts, [&](int64_t index, int slot) {
        std::vector<Band> &bands = bands_[slot];
        for (size_t link = 0; link < bands.size(); ++link) {
            bands[link].at = at[link];
            bands[link].held = {};
        }
        const Range part = evenPart(rows, parts, index);
        for (int64_t first = part.first; first < part.end(); first += step_)
            advance(bands, {first, std::min(step_, part.end() - first)}, slot);
    });
}

} // namespace onnxinfer::cpu
