#include "engine/onnx/topology.h"

#include <unordered_map>
#include <utility>

namespace onnxinfer::importer {
namespace {

constexpr int kNoNode = -1;

class Sorter {
public:
    Sorter(const SourceGraph &graph, Problems &problems)
        : graph_(graph), problems_(problems), sources_(graph.nodes.size()),
          marks_(graph.nodes.size())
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

    void findSources(int node)
    {
        for (const std::string &name : graph_.nodes[node].inputs) {
            const auto producer = producers_.find(name);
            if (producer != producers_.end() && producer->second != kNoNode)
                sources_[node].push_back(producer->second);
            else if (producer == producers_.end() && !name.empty())
                problems_.add(
                    fmt::format("{} reads '{}', which nothing produces; export the model again",
                                describe(graph_.nodes[node]), name));
        }
    }

    /// Depth first, on a stack of our own: a graph may be deeper than the thread's.
    void placeAfterSources(int root)
    {
        std::vector<int> path{root};
        while (!path.empty()) {
            const int node = path.back();
            marks_[node] = Mark::Waiting;
            if (sources_[node].empty()) {
                marks_[node] = Mark::Placed;
                order_.push_back(node);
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

    const SourceGraph &graph_;
    Problems &problems_;
    std::unordered_map<std::string_view, int> producers_;
    std::vector<std::vector<int>> sources_;
    std::vector<Mark> marks_;
    std::vector<int> order_;
};

} // namespace

void sortNodes(SourceGraph &graph, Problems &problems)
{
    const std::vector<int> order = Sorter(graph, problems).run();
    std::vector<SourceNode> sorted;
    sorted.reserve(order.size());
    for (const int node : order)
        sorted.push_back(std::move(graph.nodes[node]));
    graph.nodes = std::move(sorted);
}

} // namespace onnxinfer::importer
