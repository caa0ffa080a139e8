// Where objects' tags go, and how much they say.
#pragma once

#include "engine/vision/draw/caption.h"
#include "engine/vision/draw/pixel_set.h"

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>

namespace onnxinfer::drawing {

/// An object, in the canvas's pixels.
struct TagOwner {
    /// What is visible of its bounds.
    vision::Rect box;
    /// For a turned box, whose bounds have their corners far from it.
    std::optional<std::array<vision::Point, 4>> corners;
    /// Its parent's box, which takes the tag if its own has no room.
    std::optional<vision::Rect> parentBox;
    /// What it is known by from frame to frame: a track, and its place among that track's objects.
    std::optional<std::pair<int64_t, int>> identity;
};

struct PlacedTag {
    /// Its place among the owners.
    size_t owner = 0;
    Wording wording = Wording::Whole;
    vision::Rect area;
};

/// A tag touches its owner's box, lies on the canvas, and covers no other tag, nothing reserved,
/// and no more than the rim of a small object. One that cannot is shortened, and then left out.
/// It stays where it was in the last frame while it can, and until a better place has lasted.
class TagLayout {
public:
    struct Scene {
        int width = 0;
        int height = 0;
        /// No tag is lower or narrower.
        int fontSize = 0;
        /// In seconds.
        double now = 0;
        /// The earlier ones have the first pick.
        std::span<const TagOwner> owners;
        std::span<const vision::Rect> reserved;
        /// Asked only about tags that might fit.
        std::function<TagSize(size_t owner, Wording)> measure;
    };

    std::vector<PlacedTag> place(const Scene &scene);
    void forget() { habits_.clear(); }

private:
    class Search;

    struct Choice {
        /// Among the places around a box, and then those around its parent.
        int spot = 0;
        Wording wording = Wording::Whole;
    };

    /// What an owner had when it was last seen.
    struct Habit {
        std::optional<Choice> choice;
        /// Since when it could have had something better.
        std::optional<double> temptedSince;
        double lastSeen = 0;
    };

    std::map<std::pair<int64_t, int>, Habit> habits_;
    /// These two are kept only for their memory. No tag may cover the first, or should the second.
    PixelSet taken_;
    PixelSet objects_;
};

} // namespace onnxinfer::drawing
