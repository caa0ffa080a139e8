#include "engine/onnx/topology.h"

#include "engine/onnx/operators/operators.h"

#include <set>
#include <utility>

namespace onnxinfer::importer {
namespace {

constexpr int kNoNode = -1;

using Names = std::set<std::string>;

void sortGraph(SourceGraph &graph, Problems &problems, Names *captures);

class Sorter {
public:
    /// A subgraph adds what it does not define to `captures`. For the main graph, that is null.
    Sorter(SourceGraph &graph, Problems &problems, Names *captures)
        : graph_(graph), problems_(problems), captures_(captures), sources_(graph.nodes.size()),
          phases_(graph.nodes.size()), marks_(graph.nodes.size())
    {
        for (const auto &[name, value] : graph.initializers)
            define(name, kNoNode);
        for (const TensorInfo &input : graph.inputs)
            define(input.name, kNoNode);
        for (int node = 0; node < std::ssize(graph.nodes); ++node) {
            for (const std::string &name : graph.nodes[node].outputs) {
                if (!name.empty())
                    define(name, node);
            }
        }
    }

    std::vector<int> run() &&
    {
        findNeeded();
        for (int node = 0; node < std::ssize(marks_); ++node) {
            if (marks_[node] == Mark::Needed)
                placeAfterSources(node);
        }
        std::multimap<int, int> byPhase;
        for (const int node : order_)
            byPhase.emplace(phases_[node], node);
        std::ranges::transform(byPhase, order_.begin(), &std::pair<const int, int>::second);
        return std::move(order_);
    }

private:
    enum class Mark : uint8_t { Unneeded, Needed, Waiting, Placed };

    void define(const std::string &name, int node)
    {
        if (!producers_.emplace(name, node).second)
            problems_.add(fmt::format("'{}' is defined twice; export the model again", name));
    }

    void findNeeded()
    {
        std::vector<int> pending;
        const auto need = [&](int node) {
            if (node != kNoNode && std::exchange(marks_[node], Mark::Needed) == Mark::Unneeded)
                pending.push_back(node);
        };
        for (const TensorInfo &output : graph_.outputs) {
            if (const auto producer = producers_.find(output.name); producer != producers_.end())
                need(producer->second);
            else if (captures_)
                captures_->insert(output.name);
            else
                problems_.add(fmt::format(
                    "nothing produces the output '{}'; export the model again", output.name));
        }
        while (!pending.empty()) {
            const int node = pending.back();
            pending.pop_back();
            findSources(node);
            std::ranges::for_each(sources_[node], need);
        }
    }

    void findSources(int index)
    {
        SourceNode &node = graph_.nodes[index];
        Names captures;
        for (SourceGraph *subgraph : node.subgraphs())
            sortGraph(*subgraph, problems_, &captures);
        node.captures.assign(captures.begin(), captures.end());

        const auto read = [&](const std::string &name) {
            if (const auto producer = producers_.find(name); producer != producers_.end()) {
                if (producer->second != kNoNode)
                    sources_[index].push_back(producer->second);
            } else if (captures_) {
                captures_->insert(name);
            } else {
                problems_.add(
                    fmt::format("{} reads '{}', which nothing produces; export the model again",
                                describe(node), name));
            }
        };
        for (const std::string &name : node.inputs) {
            if (!name.empty())
                read(name);
        }
        std::ranges::for_each(node.captures, read);
    }

    /// Nodes that are sized by data have odd phases. Whatever need not wait for them comes before,
    /// so that it is planned once and not for each size.
    void place(int node)
    {
        int &phase = phases_[node];
        for (const auto *names : {&graph_.nodes[node].inputs, &graph_.nodes[node].captures}) {
            for (const std::string &name : *names) {
                const auto source = producers_.find(name);
                if (source != producers_.end() && source->second != kNoNode)
                    phase = std::max(phase, (phases_[source->second] + 1) / 2 * 2);
            }
        }
        const OperatorRow *row = findOperator(graph_.nodes[node].qualifiedType());
        phase += row && row->sizedByData ? 1 : 0;
        marks_[node] = Mark::Placed;
        order_.push_back(node);
    }

    /// Depth first, on a stack of our own: a graph may be deeper than the thread's.
    void placeAfterSources(int root)
    {
        std::vector<int> path{root};
        while (!path.empty()) {
            const int node = path.back();
            marks_[node] = Mark::Waiting;
            if (sources_[node].empty()) {
                place(node);
                path.pop_back();
                continue;
            }
            const int source = sources_[node].back();
            sources_[node].pop_back();
            if (marks_[source] == Mark::Needed)
                path.push_back(source);
            else if (marks_[source] == Mark::Waiting)
                problems_.add(fmt::format("{} and {} are in a cycle, each waiting for the other's "
                                          "result; export the model again",
                                          describe(graph_.nodes[source]),
                                          describe(graph_.nodes[node])));
        }
    }

    SourceGraph &graph_;
    Problems &problems_;
    Names *captures_;
    std::unordered_map<std::string_view, int> producers_;
    std::vector<std::vector<int>> sources_;
    std::vector<int> phases_;
    std::vector<Mark> marks_;
    std::vector<int> order_;
};

void findLastReaders(SourceGraph &graph)
{
    // Those of an earlier sort point into nodes that have since moved.
    graph.lastReaders.clear();
    std::unordered_set<std::string_view> own;
    for (const TensorInfo &input : graph.inputs)
        own.insert(input.name);
    size_t position = 0;
    const auto read = [&](const std::string &name) {
        if (!name.empty() && own.contains(name))
            graph.lastReaders[name] = position;
    };
    for (const SourceNode &node : graph.nodes) {
        std::ranges::for_each(node.inputs, read);
        std::ranges::for_each(node.captures, read);
        own.insert(node.outputs.begin(), node.outputs.end());
        ++position;
    }
    std::ranges::for_each(graph.outputs, read, &TensorInfo::name);
}

void sortGraph(SourceGraph &graph, Problems &problems, Names *captures)
{
    const std::vector<int> order = Sorter(graph, problems, captures).run();
    std::vector<SourceNode> sorted;
    sorted.reserve(order.size());
    for (const int node : order)
        sorted.push_back(std::move(graph.nodes[node]));
    graph.nodes = std::move(sorted);
    findLastReaders(graph);
}

} // namespace

void sortNodes(SourceGraph &graph, Problems &problems)
{
    sortGraph(graph, problems, nullptr);
}

} // namespace onnxinfer::importer
