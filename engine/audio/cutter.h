// Cuts a stream of samples into the windows that a model hears.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace onnxinfer::audio {

/// In samples.
struct Cutting {
    int window = 0;
    int hop = 0;
    /// What comes before each window. Silence comes before the first.
    int context = 0;
    /// Each window ends in the quietest part of its second half, where the next one begins. So
    /// words stay whole.
    bool seeksPauses = false;

    bool operator==(const Cutting &) const = default;
};

struct Window {
    /// With its context. They last until the cutter is given more.
    std::span<const float> samples;
    /// These three count the stream's samples. The last window may be short, and nothing of the
    /// stream is left after its `next`.
    int64_t start = 0;
    int64_t end = 0;
    int64_t next = 0;
};

class Cutter {
public:
    explicit Cutter(const Cutting &cutting) : cutting_(cutting), held_(cutting.context) {}

    void add(std::span<const float> samples);
    /// Call it until it gives nothing. `hasEnded` says that no more samples will come.
    std::optional<Window> next(bool hasEnded);

    /// The most samples that must follow a window's start until it is given.
    int delay() const;

private:
    Cutting cutting_;
    std::vector<float> held_;
    /// Where in `held_` the next window's context begins, and where in the stream the window does.
    size_t offset_ = 0;
    int64_t start_ = 0;
};

} // namespace onnxinfer::audio
