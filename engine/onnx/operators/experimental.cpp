// The experimental operators that ONNX dropped, which old converters still wrote.
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::importer {
namespace {

Outputs affine(NodeContext &node)
{
    return node.operand() * node.real("alpha", 1) + node.real("beta", 0);
}

/// alpha f(beta x).
template <ops::Unary::Kind Function>
Outputs scaledFunction(NodeContext &node)
{
    return (node.operand() * node.required<float>("beta")).map(Function) *
           node.required<float>("alpha");
}

Shape pictureShape(const NodeContext &node)
{
    Shape shape = node.graph.shape(node.input());
    require(shape.size() == 4, "it needs [N,C,H,W], but gets {}", toString(shape));
    return shape;
}

Outputs imageScaler(NodeContext &node)
{
    const int64_t channels = pictureShape(node)[1];
    const Expression scaled = node.operand() * node.real("scale", 1);
    const auto bias = node.find<std::vector<float>>("bias").value_or(std::vector<float>());
    if (bias.empty())
        return scaled;
    require(std::ssize(bias) == channels, "its input has {} channels, but its bias {} numbers",
            channels, bias.size());
    const Tensor shifts = Tensor::of({channels, 1, 1}, bias).as(node.graph.element(scaled.id()));
    return scaled + Expression(node.graph, node.graph.constant(shifts));
}

Outputs crop(NodeContext &node)
{
    const Shape shape = pictureShape(node);
    const auto border = node.required<Shape>("border");             // Left, top, right, bottom.
    const Shape size = node.find<Shape>("scale").value_or(Shape{}); // Height, width.
    require(border.size() == 4 && (size.empty() || size.size() == 2),
            "its border needs four numbers, and its scale two");
    NodeId x = node.input();
    for (const int axis : {2, 3}) {
        const int64_t start = border[3 - axis];
        const int64_t cut = border[5 - axis];
        require(start >= 0 && start <= shape[axis] && cut >= 0,
                "its border {} does not fit its input {}", toString(border), toString(shape));
        x = node.graph.slice(x, axis, start,
                             size.empty() ? shape[axis] - start - cut : size[axis - 2]);
    }
    return x;
}

Outputs scaleBy(NodeContext &node)
{
    return node.operand() * node.real("scale", 1);
}

Shape filledShape(const NodeContext &node)
{
    if (!node.hasInput(0))
        return node.find<Shape>("shape").value_or(Shape{});
    require(!node.find<Shape>("shape"), "it has both an input and a shape");
    Shape shape = node.flag("input_as_shape") ? node.knownInput(0).toVector<int64_t>()
                                              : node.operand().shape();
    const Shape extra = node.find<Shape>("extra_shape").value_or(Shape{});
    shape.insert(shape.end(), extra.begin(), extra.end());
    return shape;
}

Outputs constantFill(NodeContext &node)
{
    const DataType type = dataTypeFromOnnx(node.integer("dtype", onnxCodeOf(DataType::Float32)));
    const Tensor value = Tensor::of<float>({}, {node.real("value", 0)}).as(computedAs(type));
    return node.graph.broadcast(node.graph.constant(value), filledShape(node));
}

Outputs givenTensorFill(NodeContext &node)
{
    const auto values = node.required<std::vector<float>>("values");
    const Expression list(node.graph,
                          node.graph.constant(Tensor::of({std::ssize(values)}, values)));
    const bool typedByInput = node.hasInput(0) && isFloat(node.operand().element());
    return list.reshape(filledShape(node))
        .cast(typedByInput ? node.operand().element() : DataType::Float32);
}

/// One step of Caffe2's GRU, whose reset gate has been applied to the third gate already.
Outputs gruUnit(NodeContext &node)
{
    const Expression before = node.operand(0);
    const Expression gates = node.operand(1);
    const Shape shape = before.shape();
    require(shape.size() == 3 && gates.shape() == Shape{shape[0], shape[1], 3 * shape[2]},
            "it needs a state of [1,N,D] and gates of [1,N,3D], but gets {} and {}",
            toString(shape), toString(gates.shape()));
    const auto gate = [&](int index) { return gates.slice(2, index * shape[2], shape[2]); };
    const Expression candidate = gate(2).map(ops::Unary::Kind::Tanh);
    const Expression after =
        candidate + gate(1).map(ops::Unary::Kind::Sigmoid) * (before - candidate);
    const Expression running =
        node.operand(3).reshape({}).less(node.operand(2).reshape({shape[1], 1}));
    return running.select(after, node.flag("drop_states") ? before.number(0) : before);
}

} // namespace

OperatorTable experimentalOperators()
{
    return {
        {"Affine", affine},
        {"ConstantFill", constantFill},
        {"Crop", crop},
        {"GRUUnit", gruUnit},
        {"GivenTensorFill", givenTensorFill},
        {"ImageScaler", imageScaler},
        {"ParametricSoftplus", scaledFunction<ops::Unary::Kind::Softplus>},
        {"Scale", scaleBy},
        {"ScaledTanh", scaledFunction<ops::Unary::Kind::Tanh>},
    };
}

} // namespace onnxinfer::importer
