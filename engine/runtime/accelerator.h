// What the engine asks of a back end.
#pragma once

#include "engine/graph/graph.h"
#include "engine/runtime/locality.h"
#include "engine/runtime/memory_domain.h"

#include <functional>
#include <stop_token>

namespace onnxinfer {

class Team;

/// Hears how long a node took.
using Profiler =
    std::function<void(const Node &node, std::string_view kernel, double milliseconds)>;

using NodeFilter = std::function<bool(const Node &node)>;

struct RunContext {
    Team &team;
    /// Once a stop is requested, a run may return with its outputs unfinished.
    std::stop_token stop;
    /// May be empty.
    const Profiler &profiler;
};

/// A compiled partition with the working memory for one run at a time.
class Executable {
public:
    virtual ~Executable() = default;

    /// The tensors have the partition's types and do not overlap. Each is followed by
    /// kTensorSlack readable bytes, or is an input that the accelerator reaches(). A run allocates
    /// no tensor memory.
    virtual void run(TensorList inputs, TensorList outputs, const RunContext &context) = 0;
};

/// What a run is to compute again.
struct Change {
    struct Blocks {
        const BlockMask *mask;
        /// How many cells around them, at each layer's own scale. An infinite halo loses nothing.
        double halo;
        /// Layers with finer cells, in the picture's pixels, ignore them.
        double finestCell = 0;

        bool operator==(const Blocks &) const = default;
    };

    std::vector<Blocks> blocks;
    /// Besides, each layer's rows between these shares of its height. After 1 comes the top again.
    double refreshFrom = 0;
    double refreshTo = 0;
};

/// It keeps its layers' values from run to run, and must be given the same outputs, untouched.
class KeepingExecutable : public Executable {
public:
    /// For the next run alone, which must follow one that finished. Returns its share of the work.
    virtual double limitTo(const Change &change) = 0;
    /// Takes that back.
    virtual void liftLimit() = 0;
};

/// What keeping a partition's values would bring and cost.
struct Keeping {
    /// Of the work, in layers that can compute a part of their output.
    double share = 0;
    size_t bytes = 0;
};

/// What all runs of a partition share, such as packed weights. Safe to use from any thread.
class CompiledPartition {
public:
    virtual ~CompiledPartition() = default;

    /// How a computed node is carried out, for reports.
    virtual std::string_view kernelName(NodeId node) const = 0;
    /// For teams of at most `threads`. The result must not outlive this object.
    virtual std::unique_ptr<Executable> instantiate(int threads) const = 0;

    virtual Keeping foreseeKeeping(const PictureInput & /*picture*/) const { return {}; }
    /// Only where that foresees a share.
    virtual std::unique_ptr<KeepingExecutable> instantiateKeeping(const PictureInput & /*picture*/,
                                                                  int /*threads*/) const
    {
        return nullptr;
    }
};

/// An objection that any accelerator may have.
constexpr std::string_view kTooLittleWork =
    "too little work lies between its neighbours on the CPU to pay for the copies";

/// Safe to use from any thread. Compiling, instantiating and running may throw DeviceFailure.
class Accelerator {
public:
    struct Traits {
        /// It does 8-bit arithmetic in its own way, from the scales that the model states.
        bool takesQdq = false;
        /// It would rather have Layout::Quantised, where the model allows that.
        bool takesQuantisedInput = false;
        /// Where it has a graph to itself, passes::fuseTransformerSteps() is applied.
        bool takesTransformerSteps = false;
        /// Of one plan. Those with the least work are left to the next accelerator.
        size_t mostPartitions = SIZE_MAX;
    };

    virtual ~Accelerator() = default;

    /// "cpu", "gpu", ...
    virtual std::string_view device() const = 0;
    /// The hardware and its driver, where there is a choice of them.
    virtual std::string description() const { return {}; }
    virtual Traits traits() const { return {}; }
    /// How far its results may be from the CPU's, as a Comparison measures.
    virtual double tolerance(const Graph & /*partition*/) const { return 0; }
    /// Why it does not take a computed node, or nothing if it does.
    virtual std::optional<std::string> refusal(const Graph &graph, const Node &node) const = 0;
    /// Why a part of a model, all of whose nodes it takes, is not worth the copies to and fro.
    virtual std::optional<std::string> objection(const Graph & /*partition*/) const
    {
        return std::nullopt;
    }
    /// `partition` has only nodes that it took, and outlives the result.
    virtual std::unique_ptr<CompiledPartition> compile(const Graph &partition) const = 0;
    /// Memory for a result that passes from one of its partitions to a later one.
    virtual Tensor allocate(const TensorType &type) const { return Tensor(type); }
    /// Whether its runs read an input there. Any other is first brought into system memory.
    virtual bool reaches(const DeviceBytes & /*place*/) const { return false; }
    /// The memory in which it would rather have its inputs, all of which it reaches().
    virtual Domain domain() const { return nullptr; }
    /// One like it, in a domain that canStandInFor() its own.
    virtual std::shared_ptr<const Accelerator> movedTo(const Domain & /*domain*/) const
    {
        return nullptr;
    }
};

/// In order of preference. The last must take every node.
using Accelerators = std::vector<std::shared_ptr<const Accelerator>>;

} // namespace onnxinfer
