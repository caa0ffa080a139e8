// The named values of a graph while it runs.
#pragma once

#include "engine/onnx/source.h"

namespace onnxinfer::importer {

struct Value {
    Tensor tensor;
    /// Whether it follows from the model and from shapes alone, so that a plan may build it in.
    bool isConstant = false;
};

/// The names that it is given must outlive it.
class Scope {
public:
    /// `outer` is null for the main graph.
    Scope(const SourceGraph &graph, const Scope *outer) : graph_(graph), outer_(outer) {}

    const SourceGraph &graph() const { return graph_; }

    void define(std::string_view name, Value value) { values_[name] = std::move(value); }

    std::optional<Value> find(const std::string &name) const
    {
        if (const auto value = values_.find(name); value != values_.end())
            return value->second;
        if (const auto value = graph_.initializers.find(name); value != graph_.initializers.end())
            return Value{value->second, true};
        return outer_ ? outer_->find(name) : std::nullopt;
    }

    /// Lets go of `name` if it is this graph's own, and no node from `position` on reads it.
    void release(std::string_view name, size_t position)
    {
        if (!graph_.isReadFrom(name, position))
            values_.erase(name);
    }

private:
    const SourceGraph &graph_;
    const Scope *outer_;
    std::unordered_map<std::string_view, Value> values_;
};

} // namespace onnxinfer::importer
