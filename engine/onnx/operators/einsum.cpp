// Einsum, as sums, transpositions and matrix products.
#include "engine/onnx/operators/operators.h"

#include <map>

namespace onnxinfer::importer {
namespace {

/// One character for each axis. Those that "..." stands for are control characters, numbered from
/// the last, so that they line up as in broadcasting and sort before the letters.
using Labels = std::string;

constexpr std::string_view kEllipsis = "...";

bool hasLabel(std::string_view labels, char label)
{
    return labels.find(label) != Labels::npos;
}

/// Those of `labels` that are, or are not, among `others`.
Labels labelsWhere(Labels labels, bool among, std::string_view others)
{
    std::erase_if(labels, [&](char label) { return hasLabel(others, label) != among; });
    return labels;
}

/// `term` with `implied` axes in place of its ellipsis, if it has one.
Labels parseTerm(std::string_view term, int64_t implied)
{
    Labels labels;
    const size_t ellipsis = term.find(kEllipsis);
    for (size_t i = 0; i < term.size(); ++i) {
        const char next = term[i];
        if (i == ellipsis) {
            for (int64_t axis = implied; axis > 0; --axis)
                labels += static_cast<char>(kMaxRank + 1 - axis);
            i += kEllipsis.size() - 1;
        } else {
            require((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z'),
                    "its equation's term '{}' is not letters with at most one '...'", term);
            labels += next;
        }
    }
    return labels;
}

/// A tensor with a distinct label on each axis.
struct Factor {
    Expression value;
    Labels labels;

    Shape lengthsOf(const Labels &some) const
    {
        const Shape shape = value.shape();
        Shape lengths;
        for (const char label : some)
            lengths.push_back(hasLabel(labels, label) ? shape[labels.find(label)] : 1);
        return lengths;
    }

    /// With the axes of `order`: all of its own, and others of length 1.
    Expression arranged(const Labels &order) const
    {
        Axes permutation;
        for (const char label : labelsWhere(order, true, labels))
            permutation.push_back(static_cast<int>(labels.find(label)));
        return value.transpose(permutation).reshape(lengthsOf(order));
    }

    /// Summed over the axes that are not `needed`.
    Factor keeping(const Labels &needed) const
    {
        Axes summed;
        for (const char label : labelsWhere(labels, false, needed))
            summed.push_back(static_cast<int>(labels.find(label)));
        const Labels kept = labelsWhere(labels, true, needed);
        if (summed.empty())
            return *this;
        return {value.reduce(ops::Reduce::Kind::Sum, summed).reshape(lengthsOf(kept)), kept};
    }
};

/// Axes of length 1 go, which is all that broadcasting needs. A repeated label takes a diagonal.
Factor factorOf(GraphBuilder &graph, Expression x, const Labels &labels)
{
    const Shape shape = x.shape();
    std::map<char, Axes> axesOf;
    Labels distinct;
    Axes permutation;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (shape[axis] == 1) {
            permutation.push_back(axis);
            continue;
        }
        if (!hasLabel(distinct, labels[axis]))
            distinct += labels[axis];
        axesOf[labels[axis]].push_back(axis);
    }

    // With the axes of one label merged, their diagonal is a slice.
    Shape merged;
    ops::Slice diagonals;
    for (const char label : distinct) {
        const Axes &axes = axesOf[label];
        const Shape lengths = permuted(shape, axes);
        const Strides strides = denseStrides(lengths);
        permutation.insert(permutation.end(), axes.begin(), axes.end());
        merged.push_back(elementCount(lengths));
        diagonals.ranges.push_back({0, lengths[0], std::reduce(strides.begin(), strides.end())});
    }
    return {{graph, graph.slice(x.transpose(permutation).reshape(merged).id(), diagonals)},
            distinct};
}

/// The product, summed over the axes that are not `needed`.
Factor contract(const NodeContext &node, Factor left, Factor right, const Labels &needed)
{
    left = left.keeping(needed + right.labels);
    right = right.keeping(needed + left.labels);
    const Labels shared = labelsWhere(left.labels, true, right.labels);
    const Labels batch = labelsWhere(shared, true, needed);
    const Labels depth = labelsWhere(shared, false, needed);
    const Labels rows = labelsWhere(left.labels, false, shared);
    const Labels columns = labelsWhere(right.labels, false, shared);
    const Labels all = batch + rows + columns;
    if (depth.empty())
        return {left.arranged(all) * right.arranged(all), all};

    const auto matrices = [&](const Factor &factor, const Labels &down, const Labels &across) {
        Shape shape = factor.lengthsOf(batch);
        shape.push_back(elementCount(factor.lengthsOf(down)));
        shape.push_back(elementCount(factor.lengthsOf(across)));
        return factor.arranged(batch + down + across).reshape(shape);
    };
    const Expression product =
        lowerAs(node, "MatMul", {matrices(left, rows, depth), matrices(right, depth, columns)})[0];
    return {product.reshape(broadcastShapes(left.lengthsOf(all), right.lengthsOf(all))), all};
}

struct LabelUse {
    int64_t length = 1;
    int64_t count = 0;
    size_t lastInput = 0;
};

struct Equation {
    std::vector<Labels> inputs;
    Labels output;
    std::map<char, LabelUse> uses;

    void addInput(std::string_view term, const Shape &shape)
    {
        const Labels labels = parseTerm(term, std::ssize(shape) - std::ssize(parseTerm(term, 0)));
        require(labels.size() == shape.size(), "its equation's term '{}' does not fit {}", term,
                toString(shape));
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            LabelUse &use = uses[labels[axis]];
            require(use.length == shape[axis] || use.length == 1 || shape[axis] == 1,
                    "in its term '{}', axis {} of {} should have the length {}", term, axis,
                    toString(shape), use.length);
            use = {shape[axis] == 1 ? use.length : shape[axis], use.count + 1, inputs.size()};
        }
        inputs.push_back(labels);
    }

    void setOutput(std::optional<std::string_view> term)
    {
        int64_t implied = 0;
        for (const auto &[label, use] : uses) {
            implied += label <= kMaxRank ? 1 : 0;
            if (label <= kMaxRank || use.count == 1)
                output += label;
        }
        if (!term)
            return;
        output = parseTerm(*term, implied);
        for (size_t axis = 0; axis < output.size(); ++axis) {
            require(uses.contains(output[axis]) && output.find(output[axis]) == axis,
                    "its output's label '{}' is repeated, or is in no input", output[axis]);
        }
    }

    /// The labels that the output or a later input has.
    Labels neededAfter(size_t input) const
    {
        Labels needed = output;
        for (const auto &[label, use] : uses) {
            if (use.lastInput > input)
                needed += label;
        }
        return needed;
    }
};

Equation equationOf(const NodeContext &node)
{
    auto text = node.required<std::string>("equation");
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    std::string_view terms = std::string_view(text).substr(0, arrow);
    require(std::ranges::count(terms, ',') + 1 == std::ssize(node.inputs()),
            "its equation '{}' is not for {} inputs", text, node.inputCount());
    Equation equation;
    for (const NodeId input : node.inputs()) {
        const std::string_view term = terms.substr(0, terms.find(','));
        equation.addInput(term, node.graph.shape(input));
        terms.remove_prefix(std::min(terms.size(), term.size() + 1));
    }
    equation.setOutput(arrow == std::string::npos
                           ? std::nullopt
                           : std::optional(std::string_view(text).substr(arrow + 2)));
    return equation;
}

Outputs einsum(NodeContext &node)
{
    const Equation equation = equationOf(node);
    const auto factor = [&](size_t index) {
        return factorOf(node.graph, node.operand(index), equation.inputs[index]);
    };
    Factor product = factor(0);
    for (size_t index = 1; index < equation.inputs.size(); ++index)
        product = contract(node, product, factor(index), equation.neededAfter(index));
    return product.keeping(equation.output).arranged(equation.output);
}

} // namespace

OperatorTable einsumOperators()
{
    return {{"Einsum", einsum, "Multiplies its inputs from left to right"}};
}

} // namespace onnxinfer::importer
