// Writing a lowering as a formula.
#pragma once

#include "engine/ops/builder.h"
#include "engine/ops/reduce.h"

#include <numeric>

namespace onnxinfer::importer {

/// A value in a graph under construction. Its operators add nodes, and broadcast as NumPy does.
class Expression {
public:
    Expression(GraphBuilder &graph, NodeId id) : graph_(&graph), id_(id) {}

    NodeId id() const { return id_; }
    Shape shape() const { return graph_->shape(id_); }
    int rank() const { return graph_->rank(id_); }
    DataType element() const { return graph_->element(id_); }
    int64_t count() const { return (*graph_)[id_].type.count(); }

    /// A number of this value's element type.
    Expression number(double value) const { return with(graph_->scalar(value, id_)); }
    Expression map(const ops::Unary &op) const { return with(graph_->unary(op, id_)); }
    Expression map(ops::Unary::Kind kind) const { return map(ops::Unary{kind}); }
    Expression combine(ops::Binary::Kind kind, Expression other) const
    {
        return with(graph_->binary(kind, id_, other.id_));
    }
    Expression reduce(ops::Reduce::Kind kind, Axes axes) const
    {
        return with(graph_->add(ops::Reduce{kind, std::move(axes)}, {id_}));
    }
    Expression reshape(Shape shape) const { return with(graph_->reshape(id_, std::move(shape))); }
    Expression cast(DataType to) const { return with(graph_->cast(id_, to)); }
    Expression transpose(Axes order) const
    {
        return with(graph_->transpose(id_, std::move(order)));
    }
    Expression broadcast(Shape shape) const
    {
        return with(graph_->broadcast(id_, std::move(shape)));
    }
    Expression slice(int axis, int64_t start, int64_t length) const
    {
        return with(graph_->slice(id_, axis, start, length));
    }
    Expression gather(int axis, Expression indices) const
    {
        return with(graph_->add(ops::Gather{axis}, {id_, indices.cast(DataType::Int64).id_}));
    }
    Expression less(Expression other) const { return combine(ops::Binary::Kind::Less, other); }
    Expression equal(Expression other) const { return combine(ops::Binary::Kind::Equal, other); }
    /// Of a boolean.
    Expression select(Expression ifTrue, Expression ifFalse) const
    {
        return with(graph_->elementwise(ops::Select{}, {id_, ifTrue.id_, ifFalse.id_}));
    }

    Expression operator+(Expression other) const { return combine(ops::Binary::Kind::Add, other); }
    Expression operator-(Expression other) const { return combine(ops::Binary::Kind::Sub, other); }
    Expression operator*(Expression other) const { return combine(ops::Binary::Kind::Mul, other); }
    Expression operator/(Expression other) const { return combine(ops::Binary::Kind::Div, other); }
    Expression operator+(double value) const { return value == 0 ? *this : *this + number(value); }
    Expression operator*(double value) const { return value == 1 ? *this : *this * number(value); }
    Expression operator-() const { return *this * -1; }

private:
    Expression with(NodeId id) const { return {*graph_, id}; }

    GraphBuilder *graph_;
    NodeId id_;
};

/// The constant 0, 1, ..., count - 1.
inline Expression countTo(GraphBuilder &graph, int64_t count, DataType element = DataType::Int64)
{
    const Tensor numbers({DataType::Int64, {count}});
    std::iota(numbers.values<int64_t>().begin(), numbers.values<int64_t>().end(), int64_t{0});
    return {graph, graph.constant(numbers.as(element))};
}

} // namespace onnxinfer::importer
