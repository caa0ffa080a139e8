// RNN, GRU and LSTM: one fully connected layer for the inputs of all steps, then a recurrence.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/recurrence.h"

#include <cctype>

namespace onnxinfer::importer {
namespace {

using ops::Recurrence;

struct NamedActivation {
    std::string_view name;
    /// With the default alpha and beta.
    Recurrence::Activation activation;
    /// How many of those two the node may set.
    int parameters = 0;
};

NamedActivation activationCalled(std::string_view name)
{
    using enum ops::Unary::Kind;
    using Form = Recurrence::Activation::Form;
    const NamedActivation known[] = {
        {"affine", {{Identity, 1, 0}, Form::Affine}, 2},
        {"elu", {{Elu, 1}}, 1},
        {"hardsigmoid", {{HardSigmoid, 0.2f, 0.5f}}, 2},
        {"leakyrelu", {{LeakyRelu, 0.01f}}, 1},
        {"relu", {ops::Unary::relu()}},
        {"scaledtanh", {{Identity, 1, 1}, Form::ScaledTanh}, 2},
        {"sigmoid", {{Sigmoid}}},
        {"softplus", {{Softplus}}},
        {"softsign", {{}, Form::Softsign}},
        {"tanh", {{Tanh}}},
        {"thresholdedrelu", {{Identity, 1}, Form::Thresholded}, 1},
    };
    // Exporters disagree about the capitals.
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    for (const NamedActivation &entry : known) {
        if (std::ranges::equal(name, entry.name, {}, lower))
            return entry;
    }
    fail("its activation '{}' is not supported", name);
}

std::vector<Recurrence::Direction> readDirections(const NodeContext &node,
                                                  const std::vector<std::string> &defaults)
{
    auto directions = node.choice<std::vector<Recurrence::Direction>>(
        "direction",
        {{"forward", {{false}}}, {"reverse", {{true}}}, {"bidirectional", {{false}, {true}}}});
    const size_t each = defaults.size();
    const auto given = node.find<std::vector<std::string>>("activations");
    // ONNX's own default names them for both directions, even if there is only one.
    require(!given || given->size() == each * directions.size() || given->size() == each * 2,
            "it needs {} activations for each of its {} directions", each, directions.size());

    const auto alphas =
        node.find<std::vector<float>>("activation_alpha").value_or(std::vector<float>{});
    const auto betas =
        node.find<std::vector<float>>("activation_beta").value_or(std::vector<float>{});
    auto alpha = alphas.begin();
    auto beta = betas.begin();
    for (size_t i = 0; i < each * directions.size(); ++i) {
        auto [name, activation, parameters] =
            activationCalled(given ? (*given)[i] : defaults[i % each]);
        if (parameters >= 1 && alpha != alphas.end())
            activation.function.alpha = *alpha++;
        if (parameters >= 2 && beta != betas.end())
            activation.function.beta = *beta++;
        directions[i / each].activations[i % each] = activation;
    }
    return directions;
}

/// [states, D, B, H].
Expression initialStates(const NodeContext &node, const Recurrence &op, int64_t batch, int64_t size)
{
    const int64_t directions = std::ssize(op.directions);
    std::vector<Expression> states;
    for (int64_t i = 0; i < op.stateCount(); ++i) {
        const char *role = i == 0 ? "initial_h" : "initial_c";
        const Expression state =
            node.flag("layout")
                ? operandOrZeros(node, 5 + i, role, {batch, directions, size}).transpose({1, 0, 2})
                : operandOrZeros(node, 5 + i, role, {directions, batch, size});
        states.push_back(state.reshape({1, directions, batch, size}));
    }
    return joinedAlong(node.graph, 0, states);
}

Outputs recurrentLayer(NodeContext &node, Recurrence::Cell cell,
                       const std::vector<std::string> &defaultActivations)
{
    GraphBuilder &graph = node.graph;
    const Recurrence op{cell, readDirections(node, defaultActivations), node.find<float>("clip")};
    require(op.clip.value_or(0) >= 0, "its clip must not be negative");
    const bool batchFirst = node.flag("layout");
    const Expression x =
        operandOfRank(node, 0, "input", 3).transpose(batchFirst ? Axes{1, 0, 2} : Axes{0, 1, 2});
    const int64_t steps = x.shape()[0];
    const int64_t batch = x.shape()[1];
    const int64_t features = x.shape()[2];
    const int64_t directions = std::ssize(op.directions);
    const int64_t size = node.integer("hidden_size", operandOfRank(node, 2, "R", 3).shape()[2]);
    require(size > 0 && size <= INT32_MAX, "its hidden_size is {}", size);
    const int64_t width = op.gateCount() * size;

    const Expression inward = operandOfShape(node, 1, "W", {directions, width, features});
    const Expression around = operandOfShape(node, 2, "R", {directions, width, size});
    const Expression biases = operandOrZeros(node, 3, "B", {directions, 2 * width});
    Expression aroundBias = biases.slice(1, width, width);
    std::optional<Expression> extra;
    if (cell == Recurrence::Cell::GruLinearFirst) {
        extra = aroundBias.slice(1, 2 * size, size);
        aroundBias = withLength(graph, aroundBias.slice(1, 0, 2 * size), 1, width);
    } else if (op.isLstm() && node.hasInput(7)) {
        extra = operandOfShape(node, 7, "P", {directions, 3 * size});
    }

    const Expression matrix = inward.reshape({directions * width, features}).transpose({1, 0});
    const Expression drive = lowerAs(node, "MatMul", {x, matrix})[0] +
                             (biases.slice(1, 0, width) + aroundBias).reshape({directions * width});
    const Expression lengths =
        node.hasInput(4) ? operandOfShape(node, 4, "sequence_lens", {batch}).cast(DataType::Int64)
                         : Expression(graph, graph.constant(Tensor::of<int64_t>({}, {steps})))
                               .broadcast({batch});
    std::vector inputs{drive.reshape({steps, batch, directions, width}).id(),
                       around.transpose({0, 2, 1}).id(), initialStates(node, op, batch, size).id(),
                       lengths.id()};
    if (extra)
        inputs.push_back(extra->id());
    const Expression all(graph, graph.add(op, inputs));

    std::vector outputs{
        all.slice(0, 0, steps).transpose(batchFirst ? Axes{2, 0, 1, 3} : Axes{0, 1, 2, 3})};
    for (int64_t i = 0; i < op.stateCount(); ++i) {
        const Expression state = all.slice(0, steps + i, 1).reshape({directions, batch, size});
        outputs.push_back(batchFirst ? state.transpose({1, 0, 2}) : state);
    }
    return outputs;
}

Outputs rnn(NodeContext &node)
{
    return recurrentLayer(node, Recurrence::Cell::Plain, {"Tanh"});
}

Outputs gru(NodeContext &node)
{
    using enum Recurrence::Cell;
    return recurrentLayer(node, node.flag("linear_before_reset") ? GruLinearFirst : Gru,
                          {"Sigmoid", "Tanh"});
}

Outputs lstm(NodeContext &node)
{
    using enum Recurrence::Cell;
    return recurrentLayer(node, node.flag("input_forget") ? CoupledLstm : Lstm,
                          {"Sigmoid", "Tanh", "Tanh"});
}

} // namespace

OperatorTable recurrentOperators()
{
    constexpr std::string_view note = "A sequence of length 0 ends in a state of zeros";
    return {{"GRU", gru, note}, {"LSTM", lstm, note}, {"RNN", rnn, note}};
}

} // namespace onnxinfer::importer
