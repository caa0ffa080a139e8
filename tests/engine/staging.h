// Small values and jobs for the tests of control flow.
#pragma once

#include "engine/runtime/thread_pool.h"
#include "tests/engine/harness.h"

#include <map>

namespace onnxinfer::test {

inline const TensorType kCount{DataType::Int64, {}};
inline const TensorType kFlag{DataType::Bool, {}};

inline Tensor row(const std::vector<float> &values)
{
    return Tensor::of({std::ssize(values)}, values);
}

inline Tensor whole(int64_t value)
{
    return Tensor::of<int64_t>({}, {value});
}

inline Tensor truth(bool value)
{
    return Tensor::of<bool>({}, {value});
}

/// A job on the reference kernels that counts what it is asked to plan.
class Watched {
public:
    Watched(const ModelBuilder &builder, TypeList inputs, const Limits &limits = {})
        : job(load(builder, limits), inputs, Layout::Model,
              {{pickyAccelerator(
                   [this](const Node &node) { return ++asked[std::string(node.op.name())] > 0; })},
               std::make_shared<ThreadPool>(1)})
    {
    }

    Tensors run(const Tensors &inputs) { return job.run(inputs).value_or(Tensors()); }

    /// The accelerator asks about a node once to place it and once to compile it.
    int timesPlanned(const std::string &op) { return asked[op] / 2; }

    std::map<std::string, int> asked;
    Job job;
};

inline ModelBuilder branch(const std::string &type, const std::vector<std::string> &inputs)
{
    ModelBuilder graph;
    graph.node(type, inputs, {"result"}).output("result");
    return graph;
}

} // namespace onnxinfer::test
