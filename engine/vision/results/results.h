// What models found in a frame, in the frame's stored pixels.
#pragma once

#include "engine/vision/results/events.h"
#include "engine/vision/results/mask.h"

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace onnxinfer::vision {

struct Classification {
    std::string model;
    std::string label; ///< Empty when the class has no name.
    int classId = 0;
    float score = 0;
    /// Its place in Results::stages, since two may have one name. -1 for what others found.
    int stage = -1;

    bool sharesStageWith(const Classification &other) const
    {
        return stage == other.stage && model == other.model;
    }
};

struct Keypoint {
    Point position;
    float score = 0;
};

/// What models say about an object, or about a whole frame.
struct Findings {
    std::vector<Classification> classes;
    std::vector<Keypoint> keypoints;
    std::optional<std::string> text;
    float textScore = 0;
    std::vector<float> embedding;
    /// A regression's numbers.
    std::vector<float> values;
    std::optional<Mask> mask;
    /// The keypoints, text, embeddings and masks whose places later stages took, the oldest first.
    std::vector<Findings> earlier;
    /// The models that had no time for it.
    std::vector<std::string> skipped;
};

struct Object {
    int id = 0; ///< Unique within the frame.
    std::optional<int> parentId;
    Classification kind;
    /// Before it is turned by `angle`: radians, clockwise about its centre.
    Box box;
    std::optional<float> angle;
    std::optional<int64_t> trackId;
    /// No model has reported it in this frame: the tracker has put it there.
    bool predicted = false;
    /// It is predicted, but a candidate under the threshold, or the look of its place, bears it
    /// out.
    bool fromCandidate = false;
    /// Its track is not confirmed yet.
    bool tentative = false;
    bool stationary = false;
    /// The names of those that it is in.
    std::vector<std::string> zones;
    Findings findings;
};

/// The labels that a model can give to objects. Null if there is no telling.
using Vocabulary = std::shared_ptr<const std::vector<std::string>>;

/// A model that a frame has passed.
struct Stage {
    std::string model;
    bool sawWholeFrame = false;
    Vocabulary vocabulary;
    /// The ids of the objects whose crops it saw, in rising order.
    std::vector<int> sawObjects;
    /// False if it tells where nothing is, as a classifier or decoder=raw.
    bool locates = true;
    /// A cascade's region-labels, of which none takes every object. Null for any other stage.
    Vocabulary regionLabels;
    /// Where it had time for only some of the frame's tiles, those.
    std::vector<Box> sawTiles;
};

struct Results {
    /// False when the frame skipped its first model.
    bool inferred = false;
    std::vector<Object> objects;
    Findings findings;
    /// How the frame was turned for the first model, and so which way is up.
    std::optional<Orientation> orientation;
    std::vector<Stage> stages;
    /// Only for sound: the nanoseconds that they are about, from their buffer's start.
    std::optional<uint64_t> duration;

    /// These two are for our elements alone, and nothing that a user reads shows them. Candidates
    /// are boxes under their threshold, with neither ids nor findings.
    std::vector<Object> candidates;
    /// Objects as a model reported them, which a mask has since removed, or the tracker has taken
    /// for another label. They must still be redacted.
    std::vector<Object> withheld;

    /// The ids of all tracks that have not ended, seen or not, in rising order. Nothing unless
    /// tensortrack has seen the frame.
    std::optional<std::vector<int64_t>> liveTracks;
    /// As its property `predict`, which holds for the cascades after it too.
    bool mayPredict = true;
    std::vector<Event> events;
    std::vector<RuleCounts> rules;
};

/// Adds the stage, and makes it the owner of what its model has found since the last one.
void endStage(Results &results, Stage stage);

/// An id that no object has or had, and that follows theirs.
int nextId(const Results &results);

/// Whether tensortrack has said so.
bool hasEnded(const Results &results, int64_t trackId);

/// Moves the objects with these ids, and all that was found inside them, to Results::withheld.
void withhold(Results &results, std::set<int> ids);

/// Those of an object, or without an id those of the frame. Null if there is no such object.
Findings *findingsOf(Results &results, std::optional<int> objectId);

/// The upright box around an object, which may be turned.
Box boundsOf(const Object &object);

/// Moves an object's box, keypoints and mask. A turned box keeps its right angles.
void transform(Object &object, const Affine &affine);
void transform(Findings &findings, const Affine &affine);

/// Moves every coordinate, for a frame that was scaled or cropped.
void transform(Results &results, const Affine &affine);

/// Returns whether any of it lies in `region`. A turned box stays whole.
bool clip(Object &object, const Rect &region);

/// Makes the results count in `part` of their frame, without the objects that lie outside it.
void crop(Results &results, const Rect &part);

} // namespace onnxinfer::vision
