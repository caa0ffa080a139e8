// Lines, zones and masks on the picture, and what tracks do at them.
#pragma once

#include "engine/vision/geometry.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace onnxinfer::vision {

struct Rule {
    enum class Kind : uint8_t { Line, Zone, Mask };
    /// The point of a box that counts.
    enum class Anchor : uint8_t { Bottom, Centre };

    Kind kind = Kind::Line;
    std::string name;
    /// In fractions of the upright frame. Those of a zone or a mask close by themselves.
    std::vector<Point> points;
    /// Empty takes every object.
    std::vector<std::string> labels;
    Anchor anchor = Anchor::Bottom;
    /// These two are a zone's.
    std::optional<int64_t> loiterMs;
    std::optional<int> crowd;

    bool operator==(const Rule &) const = default;
};

/// A rule, and its totals so far.
struct RuleCounts {
    std::shared_ptr<const Rule> rule;
    /// From the rule's points to the frame.
    Affine toFrame;
    /// These two are a line's. To one who walks along it, forward is from left to right.
    int64_t forward = 0;
    int64_t backward = 0;
    /// These two are a zone's.
    int64_t inside = 0;
    int64_t entered = 0;
};

struct Event {
    enum class Type : uint8_t { Appear, Disappear, Cross, Enter, Exit, Loiter, Crowd, Sound };
    enum class Direction : uint8_t { Forward, Backward };

    /// In place of a track's id, for a sound.
    static constexpr int64_t kNoTrack = -1;

    Type type = Type::Appear;
    int64_t trackId = 0;
    std::string label;
    /// Empty when it appears or disappears.
    std::string rule;
    std::optional<Direction> direction;
    /// How long it has been in the zone or, when it disappears, in view.
    std::optional<int64_t> dwellMs;

    bool operator==(const Event &) const = default;
};

/// As in the JSON, in the order of Event::Type.
inline constexpr std::array kEventTypeNames{"appear", "disappear", "cross", "enter",
                                            "exit",   "loiter",    "crowd", "sound"};

inline const char *nameOf(Event::Type type)
{
    return kEventTypeNames[size_t(type)];
}

inline const char *nameOf(Event::Direction direction)
{
    return direction == Event::Direction::Forward ? "forward" : "backward";
}

} // namespace onnxinfer::vision
