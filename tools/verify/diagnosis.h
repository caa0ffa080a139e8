// Whether a device has computed a partition rightly, and where it first departs from the CPU.
#pragma once

#include "tools/verify/witness.h"

namespace onnxinfer::tools {

struct Departure {
    /// From the least to the most serious.
    enum class Cause : uint8_t {
        /// The node is sound, and the results are within the tolerance.
        Rounding,
        /// Every node is sound, but here their roundings have added up past the tolerance.
        Accumulation,
        /// The results are wrong, and no cut of the graph shows where. The node is an output.
        Unlocated,
        /// It is right when all values are brought back, and wrong among the nodes before it.
        Context,
        /// Its numbers are past the range of float16, and the device's are not finite.
        Overflow,
        /// It is wrong even for the inputs that the device gave it.
        Broken,
    };

    Cause cause;
    /// The file's nodes that the device computes as this one step.
    Origins nodes;
    std::string op;
    double error;
    /// What `error` may be.
    double limit;
};

struct Diagnosis {
    /// Of the worst run's outputs, as a Comparison measures.
    double error = 0;
    /// The first that matters. Only broken ones have others after them.
    std::vector<Departure> departures;
    /// How many steps were checked one by one, and the largest error that one added.
    size_t steps = 0;
    double largestStepError = 0;
    /// Why the device could not run them so, if it could not.
    std::string obstacle;
    /// No step could be checked, and the error is more than one of them may add.
    bool isUnexplained = false;
};

struct Contestants {
    const Accelerator &device;
    const Accelerator &cpu;
    int threads;
};

/// Compiles the part again for the device, once if it is right and a few more times if need be.
Diagnosis diagnose(const WitnessedPart &part, const Contestants &contestants, double tolerance);

/// Whether rounding can tip its result, after which nothing that follows need be alike.
bool decidesTies(const Graph &graph, const Node &node);

} // namespace onnxinfer::tools
