// What running a model on generated pictures shows about it.
#pragma once

#include "engine/settings/precedence.h"
#include "engine/vision/decode/evidence/behaviour.h"

namespace onnxinfer::vision {

/// What the model's family leads one to expect of its colours.
struct ColourExpectation {
    /// Of color-order, scale, mean and std. There may be none.
    Settings usual;
    /// Whether the whole family is trained so, or only many models of this kind.
    bool isSure = false;
};

/// As tensorconvert's properties: "color-order=rgb scale=1 mean=127.5 std=127.5".
struct ColourVerdict {
    /// Empty if the expectation stands, or if nothing could be tried.
    std::string likeliest;
    bool isInDoubt = false;
    /// Whether even the likeliest leaves the first layers far too strong or too weak.
    bool isStrange = false;
    /// Others that the evidence allows, and that give other results. The likelier come first.
    std::vector<std::string> rivals;
};

/// It runs the model only when it is first asked something. Safe to use from any thread. Under an
/// Interruptible, its methods may throw Interrupted.
class Trial {
public:
    virtual ~Trial() = default;

    /// Null if the model does not run on generated pictures.
    virtual const OutputBehaviour *behaviourOf(int output) const = 0;
    /// Only the order, if the range is stated.
    virtual ColourVerdict judgeColours(const ColourExpectation &expected) const = 0;
    /// For a model of free size.
    virtual bool dependsOnSize() const = 0;
};

} // namespace onnxinfer::vision
