#include "tests/npu/vendors_rules.h"

#include <onnx/onnx_pb.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

namespace onnxinfer::test {
namespace {

using Node = onnx::NodeProto;
using Numbers = std::vector<int64_t>;
using Type = onnx::TensorProto;

void demand(bool holds, const char *reason)
{
    if (!holds)
        throw std::invalid_argument(reason);
}

bool isAmong(const Node &node, const std::string &types)
{
    return (" " + types + " ").find(" " + node.op_type() + " ") != std::string::npos;
}

const onnx::AttributeProto &attribute(const Node &node, std::string_view name)
{
    const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
    return found != node.attribute().end() ? *found : onnx::AttributeProto::default_instance();
}

Numbers numbers(const Node &node, std::string_view name)
{
    return {attribute(node, name).ints().begin(), attribute(node, name).ints().end()};
}

class File {
public:
    explicit File(const onnx::ModelProto &model) : opset(model.opset_import(0).version())
    {
        const onnx::GraphProto &graph = model.graph();
        for (const auto *list : {&graph.input(), &graph.output(), &graph.value_info()}) {
            for (const onnx::ValueInfoProto &value : *list) {
                auto &[element, shape] = types_[value.name()];
                element = value.type().tensor_type().elem_type();
                shape.clear();
                for (const auto &axis : value.type().tensor_type().shape().dim())
                    shape.push_back(axis.dim_value());
                if (list != &graph.value_info())
                    edges.insert(value.name());
            }
        }
        for (const Type &tensor : graph.initializer()) {
            constants_[tensor.name()] = &tensor;
            types_[tensor.name()] = {tensor.data_type(),
                                     {tensor.dims().begin(), tensor.dims().end()}};
        }
        for (const Node &node : graph.node())
            makers_[node.output(0)] = &node;
    }

    int element(const std::string &name) const { return typeOf(name).first; }
    const Numbers &shape(const std::string &name) const { return typeOf(name).second; }
    int64_t rank(const std::string &name) const { return std::ssize(shape(name)); }
    bool isConstant(const std::string &name) const { return constants_.contains(name); }
    const std::string &bytes(const std::string &name) const
    {
        return constants_.at(name)->raw_data();
    }

    template <typename T>
    std::vector<T> values(const std::string &name) const
    {
        std::vector<T> all(bytes(name).size() / sizeof(T));
        std::memcpy(all.data(), bytes(name).data(), bytes(name).size());
        return all;
    }

    bool holds(const std::string &name, float number) const
    {
        return isConstant(name) && bytes(name).size() == sizeof(float) &&
               std::abs(values<float>(name)[0] - number) < 1e-4f;
    }

    /// The node that makes an input of `reader`, if it is of one of these types.
    const Node *behind(const Node *reader, int input, const std::string &types) const
    {
        const auto found = reader ? makers_.find(reader->input(input)) : makers_.end();
        return found != makers_.end() && isAmong(*found->second, types) ? found->second : nullptr;
    }

    int64_t opset;
    std::set<std::string> edges;

private:
    const std::pair<int, Numbers> &typeOf(const std::string &name) const
    {
        demand(types_.contains(name), "a value has no stated shape; run shape inference");
        return types_.at(name);
    }

    std::map<std::string, std::pair<int, Numbers>> types_;
    std::map<std::string, const Type *> constants_;
    std::map<std::string, const Node *> makers_;
};

/// A tensor gets its scale and zero point once, from the node that makes it.
void checkOneCoding(const File &file, const Node &node)
{
    if (const Node *maker = isAmong(node, "DequantizeLinear QLinearConv")
                                ? file.behind(&node, 0, "QuantizeLinear QLinearConv")
                                : nullptr) {
        const int scale = isAmong(*maker, "QLinearConv") ? 6 : 1;
        demand(file.bytes(node.input(1)) == file.bytes(maker->input(scale)) &&
                   file.bytes(node.input(2)) == file.bytes(maker->input(scale + 1)),
               "it reads integers with another scale or zero point than they were made with");
    }
}

/// onnx-tensorrt 10.1: QuantDequantLinearHelper() in onnxOpImporters.cpp, parseNode() in
/// ModelImporter.cpp, and docs/operators.md.
void checkTensorRt(const File &file, const Node &node)
{
    demand(!isAmong(node, "QLinearConv QLinearMatMul ConvInteger"), "it has no importer");
    demand(file.element(node.output(0)) != Type::UINT8 || file.edges.contains(node.output(0)),
           "uint8 is only for the network's inputs and outputs");
    demand(file.element(node.input(0)) != Type::UINT8 || isAmong(node, "Cast"),
           "only Cast reads uint8");
    if (!isAmong(node, "QuantizeLinear DequantizeLinear"))
        return;
    demand(file.element(node.input(2)) == Type::INT8, "only int8 is quantised");
    demand(file.bytes(node.input(2)).find_first_not_of('\0') == std::string::npos,
           "only symmetric quantisation is supported");
    demand(std::ranges::min(file.values<float>(node.input(1))) > 0, "a scale is not positive");
}

/// ONNX Runtime 1.24: the kernels that cuda_execution_provider.cc registers.
void checkCuda(const File &file, const Node &node)
{
    demand(!isAmong(node, "QLinearConv QLinearMatMul ConvInteger"), "it has no kernel");
    if (isAmong(node, "QuantizeLinear DequantizeLinear")) {
        const int element = file.element(node.input(2));
        demand(element == Type::INT8 || element == Type::UINT8, "it has no kernel for this type");
    }
}

/// ONNX Runtime 1.24: vsinpu/builders/op_builder_factory.h.
void checkVsiNpu(const File &file, const Node &node)
{
    demand(isAmong(node,
                   "Abs Add AveragePool BatchNormalization Cast Ceil Clip Concat Conv "
                   "DequantizeLinear Div Dropout Exp Flatten Floor Gather Gemm "
                   "GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish LeakyRelu Log MatMul "
                   "Max MaxPool Min Mul Neg Not Pad Pow QLinearConv QLinearMatMul "
                   "QuantizeLinear ReduceMean Relu Reshape Resize Round Sigmoid Sin Slice "
                   "Softmax Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze"),
           "it has no builder");
    checkOneCoding(file, node);
}

/// onnxruntime-imx lf-5.15.71_2.2.0: the table in vsi_npu_ort_interpreter.cc, and each operator's
/// IsNodeSupported() and Setup() in providers/vsi_npu.
void checkLegacyVsiNpu(const File &file, const Node &node)
{
    demand(isAmong(node,
                   "Abs Add ArgMax AveragePool BatchNormalization Clip Concat Conv ConvInteger "
                   "DequantizeLinear Div Exp Gemm GlobalAveragePool GlobalMaxPool "
                   "InstanceNormalization LeakyRelu Log LRN MatMul MaxPool Mul Pad Pow "
                   "QLinearConv QuantizeLinear ReduceMean Relu Reshape Resize Sigmoid Softmax "
                   "Sqrt Sub Sum Tanh Transpose Upsample"),
           "op type not supported");
    demand(!isAmong(node, "Clip Resize") || file.opset <= 10, "op version not supported");
    const int64_t rank = file.rank(node.input(0));
    demand(!isAmong(node, "AveragePool Conv GlobalAveragePool MaxPool Pad QLinearConv") ||
               rank == 4,
           "only 2D is supported");
    demand(!isAmong(node, "MatMul") || (rank == 2 && file.rank(node.input(1)) == 2),
           "only matrices are multiplied");
    demand(!isAmong(node, "Softmax") || rank != 3 || attribute(node, "axis").i() != 1 ||
               file.opset < 13,
           "this axis is not supported");
    if (isAmong(node, "Gemm")) {
        const Numbers &data = file.shape(node.input(0));
        demand(data[0] * data[1] * data[1] <= 1 << 20, "its matrix is too large");
    }
    checkOneCoding(file, node);
    if (isAmong(node, "QuantizeLinear DequantizeLinear QLinearConv")) {
        const int scale = isAmong(node, "QLinearConv") ? 4 : 1;
        demand(file.values<float>(node.input(scale)).size() == 1, "only the first scale is read");
        demand(file.element(node.input(scale + 1)) == Type::UINT8, "zero points are read as uint8");
        return;
    }
    for (const std::string &name : node.input())
        demand(file.rank(name) > 0, "a tensor without axes is not supported");
}

/// The nodes of the two pictures in edgeai-tidl-tools' docs/tidl_fsg_vtfr.md.
std::set<const Node *> tidlPatternsIn(const File &file, const onnx::GraphProto &graph)
{
    std::set<const Node *> fused;
    for (const Node &last : graph.node()) {
        if (isAmong(last, "Div")) {
            const Node *centred = file.behind(&last, 0, "Sub");
            const Node *mean = file.behind(centred, 1, "ReduceMean");
            const Node *sum = file.behind(file.behind(&last, 1, "Sqrt"), 0, "Add");
            const Node *variance = file.behind(sum, 0, "ReduceMean");
            const Node *square = file.behind(variance, 0, "Pow");
            if (mean && square && mean->input(0) == centred->input(0) &&
                square->input(0) == centred->output(0) && file.holds(square->input(1), 2) &&
                numbers(*mean, "axes") == Numbers{-1} && numbers(*variance, "axes") == Numbers{-1})
                fused.insert({mean, centred, variance});
        } else if (isAmong(last, "Mul") && file.holds(last.input(1), 0.5f)) {
            const Node *product = file.behind(&last, 0, "Mul");
            const Node *sum = file.behind(product, 1, "Add");
            const Node *erf = file.behind(sum, 0, "Erf");
            const Node *scaled = file.behind(erf, 0, "Div");
            if (scaled && scaled->input(0) == product->input(0) && file.holds(sum->input(1), 1) &&
                file.holds(scaled->input(1), std::sqrt(2.0f)))
                fused.insert(erf);
        }
    }
    return fused;
}

void checkTidlWindow(const File &file, const Node &node)
{
    const Numbers kernel = numbers(node, "kernel_shape");
    const Numbers strides = numbers(node, "strides");
    demand(kernel.size() == 2 && strides[0] == strides[1], "its strides must be the same");
    const int64_t stride = strides[0];
    const int64_t size = std::ranges::max(kernel);
    const bool isSquare = kernel[0] == kernel[1];
    if (!isAmong(node, "Conv"))
        return demand(isSquare && size <= 3 && stride <= 2, "this pool has not been validated");
    const Numbers &input = file.shape(node.input(0));
    const Numbers pads = numbers(node, "pads");
    demand((stride != 3 || size != 3) && (stride != 2 || size <= 7) && (stride != 4 || size == 11),
           "this kernel is not supported with this stride");
    demand(input[1] == 1 || attribute(node, "group").i() != input[1] ||
               (isSquare && stride <= 2 && (size == 3 || size == 5 || size == 7)),
           "this depthwise kernel is not supported");
    demand(std::max(pads[1], pads[3]) <= input[3], "its padding is wider than its input");
}

void checkTidlResize(const File &file, const Node &node)
{
    demand(node.input_size() == 3, "it must have scales");
    const auto scales = file.values<float>(node.input(2));
    demand(scales[0] == 1 && scales[1] == 1 && scales[2] == scales[3] && scales[2] >= 1 &&
               std::exp2(std::rint(std::log2(scales[2]))) == scales[2],
           "height and width must grow by the same power of two");
    const std::string &coordinates = attribute(node, "coordinate_transformation_mode").s();
    const std::string &rounding = attribute(node, "nearest_mode").s();
    const bool isLinear = attribute(node, "mode").s() == "linear";
    demand(coordinates == "asymmetric" ? !isLinear && rounding == "floor"
                                       : coordinates.ends_with("half_pixel") &&
                                             (isLinear || rounding == "round_prefer_ceil"),
           "this mode is not supported");
}

/// edgeai-tidl-tools 11_00_06: docs/supported_ops_rts_versions.md.
void checkTidl(const File &file, const Node &node)
{
    demand(isAmong(node,
                   "Abs Acos Add ArgMax Asin Asinh Atan AveragePool BatchNormalization Cast "
                   "Clip Concat Conv ConvTranspose Cos Cosh DepthToSpace DequantizeLinear Div "
                   "Elu Exp Flatten Floor Gather Gemm GlobalAveragePool GridSample HardSigmoid "
                   "HardSwish LeakyRelu Log MatMul Max MaxPool Mul Neg Pad Pow PRelu "
                   "QuantizeLinear Relu Reshape Resize Sigmoid Sin Sinh Slice Softmax "
                   "SpaceToDepth Split Sqrt Squeeze Sub Tan Tanh Transpose Unsqueeze"),
           "it is not supported as an individual operator");
    const Numbers &shape = file.shape(node.input(0));
    const int64_t rank = std::ssize(shape);
    const int64_t fromEnd =
        (attribute(node, "axis").i() + rank) % std::max<int64_t>(rank, 1) - rank;
    if (isAmong(node, "Conv MaxPool AveragePool"))
        checkTidlWindow(file, node);
    else if (isAmong(node, "Resize"))
        checkTidlResize(file, node);
    else if (isAmong(node, "Sub"))
        demand(file.isConstant(node.input(0)) || file.isConstant(node.input(1)),
               "both inputs are variable");
    else if (isAmong(node, "PRelu"))
        demand(file.isConstant(node.input(1)), "its slope is variable");
    else if (isAmong(node, "MatMul"))
        demand(rank - std::ranges::count(shape, 1) <= 4, "it has too many axes");
    else if (isAmong(node, "Softmax"))
        demand(fromEnd >= -2, "only width and height are supported");
    else if (isAmong(node, "Concat"))
        demand(fromEnd >= -3, "only the last three axes are supported");
    else if (isAmong(node, "Cast"))
        demand(file.edges.contains(node.input(0)) || file.edges.contains(node.output(0)),
               "it is only supported at the network's ends");
    else if (isAmong(node, "Clip"))
        demand(file.values<float>(node.input(1))[0] <= 0 &&
                   file.values<float>(node.input(2))[0] > 0,
               "only min <= 0 and max > 0 are supported");
    else if (isAmong(node, "Slice"))
        demand(node.input_size() == 4 && file.shape(node.input(3)) == Numbers{1} &&
                   (rank < 4 || (rank == 4 && shape[0] == 1)),
               "it must have 4 inputs, one axis, at most 4 dimensions and a batch of 1");
    for (int axis = 0; isAmong(node, "Pad") && axis < rank - 2; ++axis)
        demand(file.shape(node.output(0))[axis] == shape[axis], "only width and height are padded");
}

} // namespace

std::string refusalBy(Vendor vendor, std::string_view contents)
{
    onnx::ModelProto model;
    if (vendor == Vendor::None || !model.ParseFromArray(contents.data(), int(contents.size())))
        return {};
    if (vendor == Vendor::LegacyVsiNpu || vendor == Vendor::TensorRt)
        onnx::shape_inference::InferShapes(model);
    const File file(model);
    const auto fused = tidlPatternsIn(file, model.graph());
    for (const Node &node : model.graph().node()) {
        try {
            switch (vendor) {
            case Vendor::Cuda: checkCuda(file, node); break;
            case Vendor::LegacyVsiNpu: checkLegacyVsiNpu(file, node); break;
            case Vendor::TensorRt: checkTensorRt(file, node); break;
            case Vendor::VsiNpu: checkVsiNpu(file, node); break;
            case Vendor::Tidl:
                if (!fused.contains(&node))
                    checkTidl(file, node);
                break;
            default: checkOneCoding(file, node);
            }
        } catch (const std::invalid_argument &reason) {
            return node.name() + " is refused: " + reason.what();
        }
    }
    return {};
}

} // namespace onnxinfer::test
