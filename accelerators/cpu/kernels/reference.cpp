// Any node, on its reference kernel.
#include "accelerators/cpu/kernel.h"
#include "engine/base/error.h"

namespace onnxinfer::cpu {
namespace {

class ReferenceKernel final : public Kernel {
public:
    explicit ReferenceKernel(const KernelRequest &request)
        : node_(request.node), name_(describe(node_)), types_(request.graph.typesOf(node_.inputs))
    {
    }

    void run(const Addresses &at, Team & /*team*/) override
    {
        std::vector<Tensor> inputs;
        inputs.reserve(types_.size());
        for (size_t i = 0; i < types_.size(); ++i)
            inputs.emplace_back(types_[i], at.inputs[i]);
        withContext(name_, [&] { node_.op.evaluate(inputs, Tensor(node_.type, at.output)); });
    }

private:
    const Node &node_;
    std::string name_;
    std::vector<TensorType> types_;
};

} // namespace

extern const KernelDefinition kReferenceKernel{
    .name = "reference",
    .takes = [](const Graph & /*graph*/, const Node & /*node*/) { return true; },
    .create = createKernel<ReferenceKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
