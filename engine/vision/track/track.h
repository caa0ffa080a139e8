// One object over time, and how well a detection would continue it.
#pragma once

#include "engine/vision/track/appearance.h"
#include "engine/vision/track/motion.h"

namespace onnxinfer::vision {

/// A top-level object of the frame at hand.
struct Sighting {
    Sighting(Object &seen, const Rect &frame);

    Object *object;
    BoxPose pose;
    Appearance appearance;
    /// It touches the frame's edge, so it may be larger than its box.
    bool cutOff;
    /// What was found inside it, each after its parent.
    std::vector<const Object *> descendants;
};

class Track {
public:
    /// Gives the sighting's object the id.
    Track(int64_t id, const Sighting &sighting);

    void advance(double seconds);
    /// For a frame that was resized.
    void scale(float across, float down);

    /// Its box as it should be by now, with the id that the object had in its last frame.
    Object expected() const;
    /// How far from there a sighting's centre may be, unless its embedding is recognised.
    double farthest() const;
    /// Above 0 if the sighting could be of this object, and higher the likelier that is.
    float affinity(const Sighting &sighting, const LikenessScale &scale) const;
    /// Gives the sighting's object the id.
    void follow(const Sighting &sighting, LikenessScale &scale);
    /// A model looked, and did not find it.
    void miss() { ++misses_; }

    /// Appends the object and its descendants as they should be by now, as far as they are in
    /// `frame`. Their ids count up from `nextId`.
    void predict(const Rect &frame, int &nextId, std::vector<Object> &objects) const;

    const Object &lastSeen() const { return family_.front(); }
    const Classification &kind() const { return family_.front().kind; }
    bool lost() const { return misses_ > 0; }
    /// Whether it was found when a model last looked, which was before this frame.
    bool awaited() const { return !lost() && motion_.secondsUnseen() > 0; }
    bool expired(const Rect &frame, double maxLostSeconds) const;
    /// Whether both have just been given one box under two labels.
    bool coincidesWith(const Track &other) const;

    /// It last coincided with an older track, which has the first claim on that object.
    bool duplicate = false;

private:
    void remember(const Sighting &sighting);
    double reach() const;

    int64_t id_;
    BoxMotion motion_;
    double reach_ = 0; ///< How far from the prediction the object may be, in pixels.
    Appearance appearance_;
    bool cutOff_ = false;
    int misses_ = 0;
    /// The object as last seen, and then its descendants.
    std::vector<Object> family_;
};

} // namespace onnxinfer::vision
