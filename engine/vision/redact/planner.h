// Deciding what to hide in each frame of a stream. In doubt, it hides more.
#pragma once

#include "engine/vision/redact/sightings.h"
#include "engine/vision/redact/traces.h"

namespace onnxinfer::redaction {

/// Why a whole frame is hidden.
enum class Doubt : uint8_t {
    NoResults,
    NoLocator,   ///< No stage tells where things are.
    NotSeenYet,  ///< A model has yet to look at this scene.
    SeenLongAgo, ///< It last did so more than the holding time ago.
    Unplaced,    ///< Objects were too many, or had senseless numbers.
};

struct Plan {
    /// With one, there are no patches.
    std::optional<Doubt> doubt;
    std::vector<Patch> patches;
};

class Planner {
public:
    static constexpr size_t kMostTraces = 10000;

    /// Call it once for each frame. `results` may be null, and `seconds` have passed since the
    /// last.
    Plan plan(const vision::Results *results, double seconds, const RedactSettings &settings);

    /// Whether the next frame's plan, with these results, would rest on what earlier frames showed.
    bool restsOnThePast(const vision::Results &results, const RedactSettings &settings) const;
    /// Hides whole frames until the models have looked again. What is held stays so.
    void distrust();
    /// For a picture whose size has changed.
    void scale(float across, float down);

private:
    std::optional<Doubt> noteLooks(const vision::Results &results, const std::vector<bool> &needed,
                                   double holdSeconds);
    void follow(std::vector<Sighting> sightings, bool areWeak);
    void expire(const vision::Results &results, const RedactSettings &settings);
    std::vector<Patch> patches(const std::vector<Sighting> &predicted,
                               const RedactSettings &settings) const;

    /// In seconds, like the other times.
    double now_ = 0;
    double before_ = 0;
    /// When each stage last saw the whole frame; after them, when another element's detector did.
    std::vector<std::optional<double>> looks_;
    double unseenSince_ = 0; ///< For those that have not.
    /// When something could last not be remembered.
    std::optional<double> unplacedAt_;
    std::vector<Trace> traces_;
};

} // namespace onnxinfer::redaction
