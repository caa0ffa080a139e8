#include "tests/support/disguise.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>

namespace onnxinfer::test {
namespace {

class Disguiser {
public:
    void apply(onnx::GraphProto &graph)
    {
        graph.set_name("graph");
        for (auto *values :
             {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
            for (onnx::ValueInfoProto &value : *values)
                rename(*value.mutable_name());
        }
        for (onnx::TensorProto &tensor : *graph.mutable_initializer()) {
            rename(*tensor.mutable_name());
            if (tensor.data_type() == onnx::TensorProto::FLOAT && tensor.dims_size() == 4)
                perturb(tensor);
        }
        for (onnx::NodeProto &node : *graph.mutable_node())
            apply(node);
    }

private:
    void apply(onnx::NodeProto &node)
    {
        rename(*node.mutable_name());
        for (auto *names : {node.mutable_input(), node.mutable_output()}) {
            for (std::string &name : *names)
                rename(name);
        }
        for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
            if (attribute.has_g())
                apply(*attribute.mutable_g());
        }
    }

    void rename(std::string &name)
    {
        // An empty name stands for an input that is left out.
        if (!name.empty())
            name = "t" + std::to_string(numbers_.emplace(name, numbers_.size()).first->second);
    }

    void perturb(onnx::TensorProto &tensor)
    {
        std::uniform_real_distribution factor(0.9998f, 1.0002f);
        for (float &weight : *tensor.mutable_float_data())
            weight *= factor(random_);
        for (size_t at = 0; at < tensor.raw_data().size(); at += sizeof(float)) {
            char *bytes = &tensor.mutable_raw_data()->at(at);
            float weight = 0;
            std::memcpy(&weight, bytes, sizeof weight);
            weight *= factor(random_);
            std::memcpy(bytes, &weight, sizeof weight);
        }
    }

    std::map<std::string, size_t> numbers_;
    std::mt19937 random_{1};
};

} // namespace

ModelBuilder disguise(const std::filesystem::path &file)
{
    ModelBuilder model = ModelBuilder::from(file);
    model.proto().clear_producer_name();
    onnx::GraphProto &graph = *model.proto().mutable_graph();
    Disguiser().apply(graph);
    std::reverse(graph.mutable_output()->pointer_begin(), graph.mutable_output()->pointer_end());
    return model;
}

} // namespace onnxinfer::test
