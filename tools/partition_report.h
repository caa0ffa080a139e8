// Where each node of a model's file runs.
#pragma once

#include "engine/onnx/model.h"
#include "engine/onnx/source.h"
#include "engine/runtime/plan.h"
#include "tools/output.h"
#include "tools/verbs.h"

#include <set>

namespace onnxinfer::tools {

/// Each partition lists the file's nodes that it stands for, and the steps that do their work.
class PartitionReport {
public:
    void add(const Plan &plan)
    {
        if (!seen_.insert(&plan).second)
            return;
        for (size_t i = 0; i < plan.partitions().size(); ++i) {
            const Partition &partition = plan.partitions()[i];
            for (NodeId id = 0; id < partition.graph.size(); ++id) {
                const Node &node = partition.graph[id];
                if (!node.isComputed())
                    continue;
                Json &step = addStep(partition.accelerator->device(), node.origins, node.op.name(),
                                     plan.compiled(i).kernelName(id));
                if (!partition.reasons[id].empty())
                    step["reason"] = partition.reasons[id];
            }
        }
    }

    void add(const importer::SourceNode &node)
    {
        if (seen_.insert(&node).second)
            addStep("cpu", {node.name}, node.type, kSizedInRun);
    }

    void addTo(Json &report, const OnnxModel &model) const
    {
        report["partitions"] = partitions_;
        std::vector<std::string> folded = model.nodeNames();
        std::erase_if(folded, [&](const std::string &name) { return placed_.contains(name); });
        report["folded"] = folded;
    }

private:
    Json &addStep(std::string_view device, const Origins &origins, std::string_view op,
                  std::string_view kernel)
    {
        if (partitions_.empty() || partitions_.back()["device"] != device)
            partitions_.push_back(
                {{"device", device}, {"nodes", Json::array()}, {"steps", Json::array()}});
        Json &partition = partitions_.back();
        for (const std::string &name : origins) {
            if (placed_.insert(name).second)
                partition["nodes"].push_back(name);
        }
        partition["steps"].push_back({{"nodes", origins}, {"op", op}, {"kernel", kernel}});
        return partition["steps"].back();
    }

    Json partitions_ = Json::array();
    std::set<const void *> seen_;
    std::set<std::string> placed_;
};

} // namespace onnxinfer::tools
