// What all runs of a partition on the CPU share, and what one of them needs besides.
#pragma once

#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/storage.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::cpu {

struct Narrowing {
    Factors factors = Factors::Float32;
    /// Null if none is.
    NodeFilter chosen;
};

/// Each node's kernel, and the weights that they have packed.
struct Program {
    Program(const Graph &partition, const Narrowing &narrowing);

    /// The graph with its values' types as they lie in memory.
    const Graph &stored() const { return narrowed ? *narrowed : graph; }

    const Graph &graph;
    Factors narrow;
    std::optional<Graph> narrowed;
    /// Null for a node that is not computed.
    std::vector<const KernelDefinition *> kernels;
    mutable PackedWeights packed;
};

/// The memory for one run at a time. The program and the storage must outlive it.
class Workspace {
public:
    Workspace(const Program &program, const Storage &storage, int threads);

    /// Whether a kernel must run for the node.
    bool isStep(NodeId id) const { return program_.kernels[id] && !storage_.inPlace[id]; }
    Operand operand(NodeId id) const;
    KernelRequest requestFor(NodeId id);
    std::unique_ptr<Kernel> createKernel(NodeId id);
    /// For a run with these inputs and outputs.
    void locate(NodeId id, TensorList inputs, TensorList outputs, Addresses &at) const;

private:
    std::byte *address(NodeId id, TensorList inputs, TensorList outputs) const;

    const Program &program_;
    const Storage &storage_;
    int threads_;
    std::shared_ptr<std::byte> arena_;
    Scratch scratch_;
};

} // namespace onnxinfer::cpu
