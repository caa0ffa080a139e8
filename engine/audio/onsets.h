// Tells when a sound begins, from what is heard window after window.
#pragma once

#include "engine/vision/results/events.h"

#include <chrono>
#include <map>
#include <span>

namespace onnxinfer::audio {

class Onsets {
public:
    using Duration = std::chrono::nanoseconds;

    /// So that a click is not taken for a word.
    static constexpr std::chrono::milliseconds kShortestSound{200};
    /// So that a talk, with its pauses, is one event.
    static constexpr std::chrono::seconds kShortestSilence{5};

    /// For each window that a model has heard, with the labels that it is sure of. `start` rises.
    std::vector<vision::Event> update(std::span<const std::string> labels, Duration start,
                                      Duration length);

private:
    struct Sound {
        Duration start;
        Duration end;
        bool isAnnounced = false;
    };

    std::map<std::string, Sound> sounds_;
};

} // namespace onnxinfer::audio
