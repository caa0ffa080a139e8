// Mutations that keep a model parseable. Changed bytes alone seldom get past protobuf.
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <random>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
// NOLINTEND(readability-identifier-naming)

namespace onnxinfer {
namespace {

constexpr int64_t kAwkwardIntegers[] = {-1,        0,         0,         1,         1,
                                        2,         7,         16,        17,        255,
                                        1000,      65536,     INT32_MAX, INT32_MIN, 1LL << 31,
                                        1LL << 40, 1LL << 62, INT64_MAX, INT64_MIN, INT64_MIN + 1};
constexpr float kAwkwardReals[] = {0,      -0.0f, 0.5f,  1,        -1,        2,  3.7f,
                                   1e-30f, 1e9f,  3e38f, INFINITY, -INFINITY, NAN};

class Mutator {
public:
    Mutator(onnx::ModelProto &model, unsigned seed) : model_(model), random_(seed) {}

    size_t below(size_t count) { return count > 0 ? random_() % count : 0; }

    void mutate()
    {
        onnx::GraphProto &graph = anyGraph(*model_.mutable_graph());
        onnx::NodeProto &node = anyNode(graph);
        switch (below(16)) {
        case 0: return any(*model_.mutable_opset_import()).set_version(1 + int64_t(below(30)));
        case 1: return retype(node);
        case 2: return rewire(*node.mutable_input(), graph);
        case 3: return rewire(*node.mutable_output(), graph);
        case 4: graph.add_output()->set_name(anyName(graph)); return declare(graph);
        case 5: return swapInputAndConstant(graph);
        case 6: return changeAllElements(graph);
        case 7: return changeLengthEverywhere(graph);
        case 8:
        case 9: return change(*any(*graph.mutable_input()).mutable_type()->mutable_tensor_type());
        case 10:
        case 11: return change(any(*graph.mutable_initializer()));
        default: return change(any(*node.mutable_attribute()));
        }
    }

    /// Gives a node an attribute of one in `other`, or feeds `other` with this model's result.
    void cross(onnx::ModelProto &other)
    {
        onnx::GraphProto &graph = *model_.mutable_graph();
        onnx::GraphProto &donor = *other.mutable_graph();
        if (below(2) == 0) {
            *anyNode(graph).add_attribute() = any(*anyNode(donor).mutable_attribute());
            return;
        }
        const std::string suffix = std::to_string(below(1000));
        const std::string fed = any(*donor.mutable_input()).name();
        const std::string result = any(*graph.mutable_output()).name();
        const auto rename = [&](std::string &name) {
            name = name == fed ? result : name.empty() ? name : name + suffix;
        };
        for (onnx::NodeProto &node : *donor.mutable_node()) {
            std::ranges::for_each(*node.mutable_input(), rename);
            std::ranges::for_each(*node.mutable_output(), rename);
        }
        for (onnx::TensorProto &tensor : *donor.mutable_initializer())
            *tensor.mutable_name() += suffix;
        for (auto *values : {donor.mutable_input(), donor.mutable_output()}) {
            for (onnx::ValueInfoProto &value : *values)
                *value.mutable_name() += suffix;
        }
        graph.MergeFrom(donor);
    }

private:
    template <typename T>
    T &any(google::protobuf::RepeatedPtrField<T> &field)
    {
        return field.empty() ? *field.Add() : field[int(below(field.size()))];
    }

    int64_t integer()
    {
        return below(3) > 0 ? int64_t(below(9)) - 2
                            : kAwkwardIntegers[below(std::size(kAwkwardIntegers))];
    }
    float real() { return kAwkwardReals[below(std::size(kAwkwardReals))]; }
    int element() { return 1 + int(below(13)); }

    template <typename Field, typename Value>
    void changeList(Field &list, Value value)
    {
        if (list.empty() || below(6) == 0)
            list.Add(value);
        else if (below(6) == 0)
            list.RemoveLast();
        else
            list[int(below(list.size()))] = value;
    }

    onnx::NodeProto &anyNode(onnx::GraphProto &graph)
    {
        const bool inFunction = model_.functions_size() > 0 && below(2) == 0;
        return any(inFunction ? *any(*model_.mutable_functions()).mutable_node()
                              : *graph.mutable_node());
    }

    onnx::GraphProto &anyGraph(onnx::GraphProto &graph)
    {
        for (onnx::AttributeProto &attribute : *any(*graph.mutable_node()).mutable_attribute()) {
            if (attribute.has_g() && below(2) == 0)
                return anyGraph(*attribute.mutable_g());
        }
        return graph;
    }

    std::string anyName(onnx::GraphProto &graph)
    {
        onnx::NodeProto &node = any(*graph.mutable_node());
        const auto &names = below(2) == 0 ? node.input() : node.output();
        return names.empty() || below(8) == 0 ? "" : names[int(below(names.size()))];
    }

    void retype(onnx::NodeProto &node)
    {
        const auto &groups = importer::operatorGroups();
        const importer::OperatorTable &rows = groups[below(groups.size())].rows;
        const std::string type(rows[below(rows.size())].type);
        const size_t dot = type.rfind('.');
        node.set_domain(dot == std::string::npos ? "" : type.substr(0, dot));
        node.set_op_type(type.substr(dot == std::string::npos ? 0 : dot + 1));
    }

    void rewire(google::protobuf::RepeatedPtrField<std::string> &names, onnx::GraphProto &graph)
    {
        std::string name = anyName(graph);
        if (!names.empty() && below(4) == 0)
            names.RemoveLast();
        else
            (below(3) == 0 ? *names.Add() : any(names)) = std::move(name);
    }

    static void declare(onnx::GraphProto &graph)
    {
        *graph.mutable_output()->rbegin()->mutable_type() = onnx::TypeProto(graph.output(0).type());
    }

    void change(onnx::AttributeProto &attribute)
    {
        if (attribute.has_t())
            change(*attribute.mutable_t());
        else if (attribute.ints_size() > 0)
            changeList(*attribute.mutable_ints(), integer());
        else if (attribute.floats_size() > 0)
            changeList(*attribute.mutable_floats(), real());
        else if (attribute.has_f())
            attribute.set_f(real());
        else if (attribute.has_s() && !attribute.s().empty())
            (*attribute.mutable_s())[below(attribute.s().size())] = "abij,.-> "[below(9)];
        else
            attribute.set_i(integer());
    }

    void change(onnx::TypeProto::Tensor &type)
    {
        auto &axes = *type.mutable_shape()->mutable_dim();
        switch (below(8)) {
        case 0: return type.set_elem_type(element());
        case 1: return axes.Add()->set_dim_value(integer());
        case 2: return axes.DeleteSubrange(0, axes.empty() ? 0 : 1);
        default: return any(axes).set_dim_value(integer());
        }
    }

    /// Keeps the stored size true to the type, which the reader checks first.
    void change(onnx::TensorProto &proto)
    {
        try {
            std::vector<double> values = importer::readTensor(proto, {}).toVector<double>();
            const size_t kind = below(8);
            if (kind == 0)
                proto.set_data_type(element());
            else if (kind < 3)
                changeList(*proto.mutable_dims(), int64_t(below(6)));
            else if (!values.empty())
                values[below(values.size())] = below(4) == 0 ? real() : double(integer());
            store(proto, std::move(values));
        } catch (const Error &) {
            proto.set_data_type(element());
        }
    }

    static void store(onnx::TensorProto &proto, std::vector<double> values)
    {
        const Shape shape(proto.dims().begin(), proto.dims().end());
        require(elementCount(shape) <= 1 << 14, "it would fill the input");
        values.resize(elementCount(shape), 1);
        const Tensor tensor =
            Tensor::of(shape, values).as(importer::dataTypeFromOnnx(proto.data_type()));
        proto.ParseFromString(importer::serialiseTensor(tensor, proto.name()));
    }

    void swapInputAndConstant(onnx::GraphProto &graph)
    {
        if (below(2) == 0 && graph.initializer_size() > 0) {
            const int index = int(below(graph.initializer_size()));
            onnx::ValueInfoProto &input = *graph.add_input();
            input.set_name(graph.initializer(index).name());
            auto &type = *input.mutable_type()->mutable_tensor_type();
            type.set_elem_type(graph.initializer(index).data_type());
            onnx::TensorShapeProto &shape = *type.mutable_shape();
            for (const int64_t length : graph.initializer(index).dims())
                shape.add_dim()->set_dim_value(length);
            graph.mutable_initializer()->DeleteSubrange(index, 1);
            return;
        }
        const onnx::ValueInfoProto &input = any(*graph.mutable_input());
        onnx::TensorProto &constant = *graph.add_initializer();
        constant.set_name(input.name());
        constant.set_data_type(input.type().tensor_type().elem_type());
        for (const auto &axis : input.type().tensor_type().shape().dim())
            constant.add_dims(axis.dim_value());
        try {
            store(constant, {double(integer()), double(integer()), real()});
        } catch (const Error &) {
            graph.mutable_initializer()->RemoveLast();
        }
    }

    // Operators check that their inputs agree, so these two change them together.
    template <typename ChangeType, typename ChangeTensor>
    static void changeTogether(onnx::GraphProto &graph, const ChangeType &changeType,
                               const ChangeTensor &changeTensor)
    {
        for (auto *values : {graph.mutable_input(), graph.mutable_output()}) {
            for (onnx::ValueInfoProto &value : *values)
                changeType(*value.mutable_type()->mutable_tensor_type());
        }
        for (onnx::TensorProto &tensor : *graph.mutable_initializer()) {
            try {
                std::vector<double> values = importer::readTensor(tensor, {}).toVector<double>();
                changeTensor(tensor);
                store(tensor, std::move(values));
            } catch (const Error &) {
                continue;
            }
        }
    }

    void changeAllElements(onnx::GraphProto &graph)
    {
        const int from = any(*graph.mutable_input()).type().tensor_type().elem_type();
        const int to = element();
        changeTogether(
            graph,
            [&](auto &type) {
                type.set_elem_type(type.elem_type() == from ? to : type.elem_type());
            },
            [&](auto &tensor) {
                tensor.set_data_type(tensor.data_type() == from ? to : tensor.data_type());
            });
    }

    void changeLengthEverywhere(onnx::GraphProto &graph)
    {
        auto &shape =
            *any(*graph.mutable_input()).mutable_type()->mutable_tensor_type()->mutable_shape();
        const int64_t from = shape.dim_size() > 0 ? any(*shape.mutable_dim()).dim_value() : 1;
        const int64_t to = integer();
        changeTogether(
            graph,
            [&](auto &type) {
                for (auto &axis : *type.mutable_shape()->mutable_dim())
                    axis.set_dim_value(axis.dim_value() == from ? to : axis.dim_value());
            },
            [&](auto &tensor) { std::ranges::replace(*tensor.mutable_dims(), from, to); });
    }

    onnx::ModelProto &model_;
    std::minstd_rand random_;
};

/// 0 if it does not fit.
size_t writeModel(const onnx::ModelProto &model, uint8_t *to, size_t capacity)
{
    const size_t size = model.ByteSizeLong();
    return size <= capacity && model.SerializeToArray(to, int(size)) ? size : 0;
}

} // namespace
} // namespace onnxinfer

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                          unsigned seed)
{
    onnx::ModelProto model;
    onnxinfer::Mutator mutator(model, seed);
    if (mutator.below(6) > 0 && model.ParseFromArray(data, int(size))) {
        for (size_t count = 1 + mutator.below(2); count > 0; --count)
            mutator.mutate();
        if (const size_t written = onnxinfer::writeModel(model, data, capacity))
            return written;
    }
    return LLVMFuzzerMutate(data, size, capacity);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t firstSize,
                                            const uint8_t *second, size_t secondSize, uint8_t *to,
                                            size_t capacity, unsigned seed)
{
    onnx::ModelProto model;
    onnx::ModelProto other;
    if (!model.ParseFromArray(first, int(firstSize)) ||
        !other.ParseFromArray(second, int(secondSize)))
        return 0;
    onnxinfer::Mutator(model, seed).cross(other);
    return onnxinfer::writeModel(model, to, capacity);
}
// NOLINTEND(readability-identifier-naming)
