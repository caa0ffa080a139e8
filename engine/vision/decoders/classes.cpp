// Classifiers: one score for each class, as probabilities or as logits.
#include "engine/vision/decoders/detector_clues.h"
#include "engine/vision/decoders/family.h"
#include "engine/vision/decoders/probabilities.h"

namespace onnxinfer::vision {
namespace {

bool isUltralyticsClassifier(const ModelDescription &model)
{
    return metadataOf(model, "task") == "classify";
}

/// Each framework has its own habits for ImageNet.
std::string classifierInput(const ModelDescription &model, int classCount)
{
    if (isUltralyticsClassifier(model))
        return withUnitColours(model,
                               model.inputWidth == model.inputHeight ? "fit=crop" : "fit=stretch");
    if (classCount != 1000 && classCount != 1001)
        return {};
    if (classCount == 1001 || takesChannelsLast(model))
        return withColours(model, "fit=stretch", kSignedRgb);
    if (model.profile->facts.producer.find("caffe") != std::string::npos &&
        !usesAny(model, {"BatchNormalization"}))
        return withColours(model, "fit=stretch", "color-order=bgr scale=1 mean=104,117,123 std=1");
    return withColours(model, "fit=stretch", kImageNetColours);
}

class ClassesHead : public Head {
public:
    ClassesHead(const ModelDescription &model, int output)
        : output_(output), classCount_(int(model.outputs[output].type.count())),
          evidence_(isUltralyticsClassifier(model) ? Evidence::Metadata : Evidence::Shapes),
          input_(classifierInput(model, classCount_)), normaliser_(model, output)
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return classCount_; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const std::span<const float> scores = outputs[output_];
        const Normalisation probabilityOf = normaliser_.of(scores);
        for (int i = 0; i < classCount_; ++i) {
            if (const float score = probabilityOf(scores[i]); filter.accepts(i, score))
                candidates.push_back({i, i, score});
        }
    }

private:
    int output_;
    int classCount_;
    Evidence evidence_;
    std::string input_;
    Normaliser normaliser_;
};

std::unique_ptr<Head> matchClasses(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    if (!output || !isVector(model.outputs[*output].type.shape))
        return nullptr;
    return std::make_unique<ClassesHead>(model, *output);
}

std::string describeClasses(const ModelDescription & /*model*/)
{
    return "one output [1,classes], [classes] or [1,classes,1,1]";
}

} // namespace

extern constexpr Family kClasses = {
    .name = "classes",
    .description = "The best classes of a classifier",
    .match = matchClasses,
    .expectation = describeClasses,
    .task = Task::Classify,
    .maxDetections = 5,
    .builtinLabels = LabelSet::ImageNet,
};

} // namespace onnxinfer::vision
