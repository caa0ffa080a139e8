// An event as it is stored and announced.
#pragma once

#include "engine/vision/geometry.h"
#include "pipelines/server/support/calendar.h"

#include <nlohmann/json_fwd.hpp>

#include <compare>

namespace onnxinfer::server {

/// All that filters tell events apart by. What does not apply is empty.
struct EventKind {
    auto operator<=>(const EventKind &) const = default;

    std::string camera;
    std::string type;
    std::string label;
    std::string rule;
    std::string direction;
};

/// A snapshot or a clip.
struct MediaName {
    std::string text() const { return std::to_string(id) + '.' + suffix; }

    int64_t id = 0;
    /// jpg, mp4 or mov.
    std::string suffix;
};

/// Where HTTP serves them, followed by MediaName::text().
inline constexpr std::string_view kMediaRoute = "/api/media/";

/// How an event's object looked.
struct Appearance {
    std::optional<MediaName> snapshot;
    /// In fractions of the upright picture.
    std::optional<vision::Box> box;
    float score = 0;
    /// What a model has read on it.
    std::string text;
};

struct EventRecord {
    /// Nothing unless it is stored. Ids rise, and are never used again.
    std::optional<int64_t> id;
    Time time;
    EventKind kind;
    std::string run;
    int64_t trackId = 0;
    std::optional<int64_t> dwellMs;
    Appearance appearance;
    std::optional<MediaName> clip;
    /// Where in the clip it happens.
    int64_t clipOffsetMs = 0;
    /// What its camera hid; see redactionOf().
    std::string redaction;
};

/// As docs/recording.md describes it.
nlohmann::ordered_json toJson(const EventRecord &event);

/// One line of valid UTF-8, whatever bytes its strings have.
std::string toText(const nlohmann::ordered_json &json);

} // namespace onnxinfer::server
