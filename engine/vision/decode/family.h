// What a family of models tells the decoder. A new family is one file and one row in families.inc.
#pragma once

#include "engine/vision/decode/decoder.h"

#include <cmath>

namespace onnxinfer::vision {

/// One item's output values, in the model's order, whatever their element types.
using Outputs = std::span<const std::span<const float>>;

inline float sigmoid(float logit)
{
    return 1 / (1 + std::exp(-logit));
}

/// An object or a class that scored well enough.
struct Candidate {
    int row = 0; ///< Where the head finds it again. Of equal scores, the lower row wins.
    int classId = 0;
    float score = 0;
    Box box; ///< In input pixels.
    std::optional<float> angle;
};

/// Which candidates the user wants.
struct Filter {
    /// No class has a lower one.
    float threshold = 0;
    std::vector<bool> keptClasses;
    /// Whether to keep the classes past those, which have no names.
    bool keepsOthers = false;
    /// The part of this item's input that is not padding.
    Box visible;
    /// Empty, or one for each class and a last for the others.
    std::vector<float> thresholds;

    float thresholdOf(int classId) const
    {
        return thresholds.empty() ? threshold
                                  : thresholds[std::min<size_t>(classId, thresholds.size() - 1)];
    }
    bool keeps(int classId) const
    {
        return classId < std::ssize(keptClasses) ? keptClasses[classId] : keepsOthers;
    }

    bool accepts(int classId, float score) const
    {
        return score >= thresholdOf(classId) && std::isfinite(score) && keeps(classId);
    }
};

/// What a match rests on, weakest first. The strongest decides among the families that fit.
enum class Evidence : uint8_t {
    OnlyIfNamed, ///< It could read these outputs, but so many others too that it is never chosen.
    Shapes,
    Labels, ///< The number of the user's labels, which may be the wrong ones.
    Graph,
    Names,
    Metadata,
};

struct Family;

/// Reads the outputs of one model at one input size, for one thread at a time. Their values may be
/// anything, NaN included. All that it finds is in input pixels.
class Head {
public:
    virtual ~Head() = default;

    virtual Evidence evidence() const { return Evidence::Shapes; }
    /// What the family is trained on, as tensorconvert's properties: "color-order=bgr scale=1".
    virtual std::string inputSettings() const { return {}; }
    /// False if their colours are only the habit of many such models, which a trial must confirm.
    virtual bool isSureOfColours() const { return true; }
    /// Called once it is chosen, to change what this model does not share with its family. Throws
    /// if the model is recognised, but too little is known to decode it.
    virtual void specialise(Family & /*family*/) const {}

    virtual int classCount() const = 0;
    /// Turns the user's labels, which may be none, into what should fit the classes.
    virtual std::vector<std::string> completeLabels(std::vector<std::string> labels) const
    {
        return labels;
    }
    /// Fills the empty `candidates` with those that `filter` accepts, in any order.
    virtual void propose(Outputs /*outputs*/, const Filter & /*filter*/,
                         std::vector<Candidate> & /*candidates*/)
    {
    }
    /// Keypoints or a mask. Asked after propose(), only about the candidates that become objects.
    virtual Findings describe(Outputs /*outputs*/, const Candidate & /*candidate*/) { return {}; }
    /// What it says about the picture as a whole. Asked last. `names` has one for each class.
    virtual Findings summarise(Outputs /*outputs*/, const Filter & /*filter*/,
                               std::span<const std::string> /*names*/)
    {
        return {};
    }

    /// The values of an earlier model's object, for Task::Measure.
    virtual std::vector<float> measure(Outputs /*outputs*/, const Box & /*box*/) { return {}; }
};

enum class Task : uint8_t {
    Detect,   ///< Candidates become objects.
    Classify, ///< They become the picture's classes.
    Measure,  ///< The objects that are there already get values.
};

/// The built-in names that a family's stock models use. They apply only where the count fits.
enum class LabelSet : uint8_t {
    None,
    Coco,     ///< 80 classes, or 91 by COCO's own ids.
    ImageNet, ///< 1000, or 1001 with a background first.
    Voc,      ///< 21 with the background.
};

/// What a family of Task::Detect tells the place of.
enum class Finds : uint8_t {
    Boxes,
    Maps,    ///< One object for each class, whose masks cover the picture.
    Matte,   ///< One mask of the picture, and no object.
    Nothing, ///< Its results are about the picture as a whole.
};

struct Family {
    const char *name;
    const char *description;
    /// Null if the outputs' shapes are not this family's.
    std::unique_ptr<Head> (*match)(const ModelDescription &model);
    /// The outputs that would match at the model's input size, to follow "expects".
    std::string (*expectation)(const ModelDescription &model);

    /// The keys that describe its variants, for whoever has one that does not fit.
    const char *keys = "";
    /// Settings that bring a model of free size near the size that it was trained at.
    const char *freeSize = "";
    Task task = Task::Detect;
    Finds finds = Finds::Boxes;
    float threshold = 0;
    float iouThreshold = 1;
    int maxDetections = 1000;
    /// The name of its classes, for a family that always finds one kind of thing.
    const char *label = nullptr;
    /// Whether class 0 stands for "nothing", so that a labels file may leave it out.
    bool hasBackground = false;
    /// Whether outputs of 8 bits mean something to it as they are.
    bool readsBytes = false;
    LabelSet builtinLabels = LabelSet::None;
    /// Whether the outputs hold class ids, and not a score for each class. Then Head::classCount()
    /// is 0 unless something shows it, and with 0 any number of labels fits.
    bool holdsClassIds = false;
    /// Whether objects are listed by their rows, as text is read, and not best first.
    bool listsByRow = false;
    bool suppressesAcrossClasses = false;
    /// Whether it also reads outputs that are split by stride, once they are joined.
    bool readsJoined = false;
    /// Whether its results mean something for a window of sound too.
    bool suitsSound = false;
};

} // namespace onnxinfer::vision
