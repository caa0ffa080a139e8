#include "engine/ops/conv.h"
#include "engine/ops/picking.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

#include <cmath>
#include <limits>
#include <unordered_map>

namespace onnxinfer::passes {
namespace {

/// A value that is (steps + offset) x scale, in whatever element type.
struct Quantised {
    /// Whole numbers in lowest..highest, as float32.
    NodeId steps;
    double lowest;
    double highest;
    double offset = 0;
    float scale = 1;

    /// Of the steps, and of their sum with the offset.
    double magnitude() const
    {
        return std::max(std::abs(lowest), std::abs(highest)) + std::abs(offset);
    }

    bool fits(DataType type) const
    {
        return visitType(type, [&]<typename T>(T) {
            if constexpr (std::is_integral_v<T>)
                return scale == 1 && lowest + offset >= double(std::numeric_limits<T>::lowest()) &&
                       highest + offset <= double(std::numeric_limits<T>::max());
            else
                return std::is_same_v<T, float>;
        });
    }
};

/// Builds each quantised value anew from its steps. What no reader then needs is dropped.
class StepTracker {
public:
    std::optional<NodeId> operator()(Rewriter &graph, const Node &node)
    {
        const std::optional<Quantised> value = describe(graph, node);
        if (!value)
            return std::nullopt;
        NodeId id = value->steps;
        if (value->offset != 0)
            id = graph.binary(ops::Binary::Kind::Add, id, graph.scalar(value->offset, id));
        if (value->scale != 1)
            id = graph.binary(ops::Binary::Kind::Mul, id, graph.scalar(value->scale, id));
        id = graph.cast(id, node.type.element);
        known_.emplace(id, *value);
        return id;
    }

private:
    using Description = std::optional<Quantised>;

    Description find(NodeId id) const
    {
        const auto entry = known_.find(id);
        return entry != known_.end() ? Description(entry->second) : std::nullopt;
    }

    Description describe(Rewriter &graph, const Node &node) const
    {
        if (const auto *op = node.as<ops::Unary>();
            op && op->kind == ops::Unary::Kind::Quantise && node.type.element == DataType::Float32)
            return afterQuantising(graph, *op, node.inputs[0]);

        const Description input = node.inputs.empty() ? std::nullopt : find(node.inputs[0]);
        if (!input)
            return std::nullopt;
        if (const auto *cast = node.as<ops::Cast>())
            return input->fits(cast->to) ? input : std::nullopt;
        if (const auto *op = node.as<ops::Binary>()) {
            const std::optional<float> number = graph.number(node.inputs[1]);
            return number ? afterArithmetic(*input, op->kind, *number) : std::nullopt;
        }
        return ops::picksElements(node) ? afterPicking(graph, node, *input) : std::nullopt;
    }

    Quantised afterQuantising(Rewriter &graph, const ops::Unary &op, NodeId x) const
    {
        // Up to here, multiplying and dividing by a scale moves a number by less than a half.
        constexpr double mostSteps = 1 << 20;
        const Description input = find(x);
        if (input && input->offset == 0 && input->scale == op.gamma && input->lowest >= op.alpha &&
            input->highest <= op.beta && input->magnitude() <= mostSteps)
            return {input->steps, input->lowest, input->highest};
        return {graph.unary(op, x), op.alpha, op.beta};
    }

    static Description afterArithmetic(Quantised value, ops::Binary::Kind kind, float number)
    {
        using Kind = ops::Binary::Kind;
        if (value.scale != 1)
            return std::nullopt;
        if (kind == Kind::Mul && number > 0x1p-100f && number < 0x1p100f)
            value.scale = number;
        else if ((kind == Kind::Add || kind == Kind::Sub) && number == std::rint(number))
            value.offset += kind == Kind::Add ? number : -number;
        else
            return std::nullopt;
        return value.magnitude() <= ops::kMostExactFloat ? Description(value) : std::nullopt;
    }

    Description afterPicking(Rewriter &graph, const Node &node, Quantised value) const
    {
        std::vector<NodeId> steps;
        for (const NodeId id : node.inputs) {
            const Description part = find(id);
            if (!part || part->offset != value.offset || part->scale != value.scale)
                return std::nullopt;
            value.lowest = std::min(value.lowest, part->lowest);
            value.highest = std::max(value.highest, part->highest);
            steps.push_back(part->steps);
        }
        value.steps = graph.add(node.op, std::move(steps));
        return value;
    }

    /// By node of the new graph.
    std::unordered_map<NodeId, Quantised> known_;
};

} // namespace

Graph keepStepsAsFloats(const Graph &graph)
{
    StepTracker tracker;
    return Rewriter::apply(graph, std::ref(tracker));
}

} // namespace onnxinfer::passes
