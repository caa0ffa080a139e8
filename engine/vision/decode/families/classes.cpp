// Classifiers: one score for each class, as probabilities or as logits.
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/direct_points.h"
#include "engine/vision/decode/parts/probabilities.h"

namespace onnxinfer::vision {
namespace {

bool isUltralyticsClassifier(const ModelDescription &model)
{
    return metadataOf(model, "task") == "classify";
}

bool isImageNetCount(int64_t classes)
{
    return classes == 1000 || classes == 1001;
}

/// PaddleOCR's, which tells whether a line of text is upside down.
bool isLineClassifier(const ModelDescription &model, int output)
{
    return model.outputs[output].type.count() == 2 && model.profile->facts.hasUnevenStrides &&
           isCalled(model, output, {".tmp_"});
}

/// MNIST's are so sure of their digits that any range gives the same one.
bool isDigitClassifier(const ModelDescription &model, int output)
{
    const auto picture = declaredPicture(model);
    return picture && picture->channels() == 1 && picture->width() == 28 &&
           picture->height() == 28 && model.outputs[output].type.count() == 10;
}

/// Each framework has its own habits.
std::string classifierInput(const ModelDescription &model, int output)
{
    if (isUltralyticsClassifier(model)) {
        return withUnitColours(model, model.inputWidth == model.inputHeight
                                          ? "fit=crop crop-rounding=even resize=bilinear-antialias"
                                          : "fit=stretch resize=bilinear-antialias");
    }
    if (isLineClassifier(model, output))
        return withColours(model, "fit=stretch", kPaddleTextColours);

    const int64_t classes = model.outputs[output].type.count();
    if (isDigitClassifier(model, output))
        return "fit=stretch color-order=gray scale=1/255";
    if (takesLines(model))
        return withColours(model, "fit=stretch", kSignedColours);
    // Transformers are trained on -1..1 as often as not.
    if (!isImageNetCount(classes) || hasAttention(model))
        return "fit=stretch";
    // ImageNet's photos are about twice the input's size. From larger ones, a plain resize would
    // leave out most pixels.
    constexpr std::string_view layout = "fit=stretch antialias-beyond=2.5";
    if (classes == 1001 || takesChannelsLast(model))
        return withColours(model, layout, kSignedRgb);
    if (model.profile->facts.producer.find("caffe") != std::string::npos &&
        !usesAny(model, {"BatchNormalization"}))
        return withColours(model, layout, "color-order=bgr scale=1 mean=104,117,123 std=1");
    return withColours(model, layout, kImageNetColours);
}

/// A softmax ignores what all its logits have in common, so training leaves their sum near 0.
bool areCompetingLogits(const ModelDescription &model, int output)
{
    if (!endsInLogits(model, output) || model.outputs[output].type.count() < 2)
        return false;
    if (showsSoftmaxTraining(model, output))
        return true;
    const OutputBehaviour *behaviour = behaviourOf(model, output);
    return behaviour && behaviour->commonShare < 0.1f && behaviour->values.most > 1;
}

/// Regressions, points and embeddings are vectors too.
Evidence classesEvidence(const ModelDescription &model, int output)
{
    const int64_t count = model.outputs[output].type.count();
    if (isUltralyticsClassifier(model) || statedActivation(model))
        return Evidence::Metadata;
    // Transformers calls a regression's output so too.
    const bool mayBeNumber = count == 1 && !endsInProbabilities(model, output);
    if (const auto *behaviour = mayBeNumber ? behaviourOf(model, output) : nullptr;
        behaviour && !behaviour->values.liesIn(-8, 8))
        return Evidence::OnlyIfNamed;
    // A name such as "classid_x1y1x2y2" lists a detector's columns.
    if (hasLabels(model) ||
        (isCalled(model, output, {"logits", "class", "label", "prob", "softmax"}) &&
         !isCalled(model, output, {"x1"})))
        return Evidence::Names;
    if (isImageNetCount(count) || isDigitClassifier(model, output) ||
        isLastMadeBy(model, output, {"Softmax", "LogSoftmax", "QLinearSoftmax"}))
        return Evidence::Graph;
    if (endsInProbabilities(model, output))
        return outlineShownBy(model, output) ? Evidence::OnlyIfNamed : Evidence::Shapes;
    if (model.profile->facts.layersOfWeights == 0)
        return Evidence::Shapes;

    return areCompetingLogits(model, output) && !outlineShownBy(model, output)
               ? Evidence::Shapes
               : Evidence::OnlyIfNamed;
}

/// A model of sound may score several stretches of a window, each in a row. 0 for another shape.
int classCountOf(const ModelDescription &model, int output)
{
    const Shape &shape = model.outputs[output].type.shape;
    if (isVector(shape))
        return int(elementCount(shape));
    if (!model.isOfSound || shape.size() < 2 || std::ranges::min(shape) <= 0 ||
        elementCount(shape) != shape.back() * shape.end()[-2])
        return 0;
    const auto &widths = headWidthsOf(model, output);
    return widths.contains(shape.end()[-2]) && !widths.contains(shape.back()) ? 0
                                                                              : int(shape.back());
}

class ClassesHead : public Head {
public:
    ClassesHead(const ModelDescription &model, int output)
        : output_(output), classCount_(classCountOf(model, output)),
          evidence_(isVector(model.outputs[output].type.shape) ? classesEvidence(model, output)
                                                               : Evidence::OnlyIfNamed),
          input_(classifierInput(model, output)), readsLines_(isLineClassifier(model, output)),
          isOfSound_(model.isOfSound), isSure_(isUltralyticsClassifier(model) || readsLines_ ||
                                               isDigitClassifier(model, output)),
          areIndependent_(statedActivation(model)
                              ? statedActivation(model) == Activation::Sigmoid
                              : isLastMadeBy(model, output, {"Sigmoid", "QLinearSigmoid"})),
          normaliser_(model, output)
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return isSure_; }
    int classCount() const override { return classCount_; }

    void specialise(Family &family) const override
    {
        if (readsLines_ || isImageNetCount(classCount_))
            family.freeSize = readsLines_ ? "width=192 height=48" : "width=224 height=224";
        if (isOfSound_)
            family.builtinLabels = LabelSet::None;
        if (areIndependent_ && classCount_ > 1) {
            family.threshold = 0.5f;
            family.maxDetections = classCount_;
        }
    }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const size_t rows = outputs[output_].size() / classCount_;
        means_.assign(classCount_, 0);
        for (size_t row = 0; row < rows; ++row) {
            const auto scores = outputs[output_].subspan(row * classCount_, classCount_);
            const Normalisation probabilityOf = normaliser_.of(scores);
            for (int i = 0; i < classCount_; ++i)
                means_[i] += probabilityOf(scores[i]) / float(rows);
        }
        for (int i = 0; i < classCount_; ++i) {
            if (filter.accepts(i, means_[i]))
                candidates.push_back({i, i, means_[i]});
        }
    }

private:
    int output_;
    int classCount_;
    Evidence evidence_;
    std::string input_;
    bool readsLines_;
    bool isOfSound_;
    bool isSure_;
    bool areIndependent_;
    Normaliser normaliser_;
    std::vector<float> means_;
};

std::unique_ptr<Head> matchClasses(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    if (!output || classCountOf(model, *output) == 0)
        return nullptr;
    return std::make_unique<ClassesHead>(model, *output);
}

std::string describeClasses(const ModelDescription &model)
{
    return model.isOfSound ? "one output [1,classes], or [rows,classes] for the mean of the rows"
                           : "one output [1,classes], [classes] or [1,classes,1,1]";
}

} // namespace

extern constexpr Family kClasses = {
    .name = "classes",
    .description = "The best classes of a classifier",
    .match = matchClasses,
    .expectation = describeClasses,
    .keys = "output, activation=sigmoid if several classes can be true",
    .task = Task::Classify,
    .maxDetections = 5,
    .builtinLabels = LabelSet::ImageNet,
    .suitsSound = true,
};

} // namespace onnxinfer::vision
