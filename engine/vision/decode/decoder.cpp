#include "engine/vision/decode/decoder.h"

#include "engine/base/error.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/families.h"
#include "engine/vision/decode/parts/class_names.h"
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/landing.h"
#include "engine/vision/decode/parts/nms.h"
#include "engine/vision/decode/picture_decoder.h"

namespace onnxinfer::vision {
namespace {

bool isBetter(const Candidate &a, const Candidate &b)
{
    return a.score != b.score ? a.score > b.score : a.row < b.row;
}

DecodeSettings completed(DecodeSettings settings, const Head &head)
{
    settings.labels = head.completeLabels(std::move(settings.labels));
    return settings;
}

Settings defaultsOf(const FamilyMatch &match)
{
    constexpr std::string_view evidence[] = {"shapes", "shapes", "number of labels",
                                             "graph",  "names",  "metadata or .modelinfo"};
    const Family &family = match.family;
    const std::string source = fmt::format("the family {}", family.name);
    Settings settings(fmt::format("decoder={}", family.name),
                      fmt::format("the model's {}", evidence[size_t(match.head->evidence())]));
    if (family.threshold > 0)
        settings.offer("threshold", fmt::format("{}", family.threshold), source);
    if (family.iouThreshold < 1)
        settings.offer("iou-threshold", fmt::format("{}", family.iouThreshold), source);
    if (match.head->classCount() > 0 && (family.task == Task::Classify || family.iouThreshold < 1))
        settings.offer("max-detections", std::to_string(family.maxDetections), source);
    return settings;
}

std::vector<std::pair<std::string, float>> readThresholds(const Settings &settings)
{
    std::vector<std::pair<std::string, float>> thresholds;
    for (const std::string &item : settings.list("thresholds")) {
        const size_t equals = item.rfind('=');
        const std::string label(trim(std::string_view(item).substr(0, equals)));
        const auto least = equals == std::string::npos
                               ? std::nullopt
                               : parseQuotient(std::string(trim(item.substr(equals + 1))));
        if (label.empty() || !least || *least < 0 || *least > 1)
            settings.refuse("thresholds",
                            "but must give labels a score from 0 to 1, such as person=0.6,car=0.3");
        thresholds.emplace_back(label, *least);
    }
    return thresholds;
}

Filter filterFor(const std::vector<std::string> &names, const DecodeSettings &settings, float usual)
{
    Filter filter{settings.threshold.value_or(usual), keptClasses(names, settings.keepLabels),
                  settings.keepLabels.empty()};
    if (!settings.thresholds.empty())
        filter.thresholds.assign(names.size() + 1, filter.threshold);
    for (const auto &[label, least] : settings.thresholds) {
        const std::vector<bool> meant = keptClasses(names, {label}, "thresholds");
        for (size_t i = 0; i < names.size(); ++i)
            filter.thresholds[i] = meant[i] ? least : filter.thresholds[i];
        filter.threshold = std::min(filter.threshold, least);
    }
    return filter;
}

StitchRules rulesFor(const DecodeSettings &settings, const Family &family)
{
    const bool isAskedFor = settings.suppressesAcrossClasses && family.iouThreshold >= 1;
    return {.iouThreshold = settings.iouThreshold.value_or(isAskedFor ? kUsualIouThreshold
                                                                      : family.iouThreshold),
            .suppressesAcrossClasses =
                settings.suppressesAcrossClasses.value_or(family.suppressesAcrossClasses),
            .mostObjects = size_t(settings.maxDetections.value_or(INT32_MAX)),
            .listsByRow = family.listsByRow,
            .joinsMaps = family.finds == Finds::Maps || family.finds == Finds::Matte};
}

/// A custom decoder is used in place of `decoder`, unless the user has set only that property.
std::string customDecoderOf(const Settings &settings)
{
    const auto isProperty = [&](Key<> key) {
        return settings.has(key) && settings.find(key)->source == kUserSource;
    };
    return isProperty("decoder") && !isProperty("custom-decoder")
               ? ""
               : settings.text("custom-decoder").value_or("");
}

/// Whether most of one lies in the other, which is not so large as to be its scenery.
bool areOneThing(const Box &a, const Box &b)
{
    constexpr float mostTimesLarger = 30;
    const auto [smaller, larger] = std::minmax({a.w * a.h, b.w * b.h});
    return 2 * sharedArea(a, b) > smaller && larger < mostTimesLarger * smaller;
}

/// In input pixels.
Box visiblePart(const Mapping &mapping)
{
    const auto &[x, y, width, height] = mapping.region;
    return clip(mapping.toFrame.inverse()(Box{float(x), float(y), float(width), float(height)}),
                {0, 0, mapping.inputWidth, mapping.inputHeight});
}

} // namespace

struct Decoder::State {
    State(const ModelDescription &model, const DecodeSettings &settings, FamilyMatch match)
        : modelName(model.name), family(match.family.name), task(match.family.task),
          finds(task == Task::Detect ? match.family.finds : Finds::Nothing),
          rules(rulesFor(settings, match.family)), defaults(defaultsOf(match)),
          keys(match.family.keys), checksScores(statedActivation(model) != Activation::None),
          joined(std::move(match.joined)), head(std::move(match.head)),
          names(classNames(model, match.family, head->classCount(), completed(settings, *head))),
          filter(filterFor(names, settings, match.family.threshold)),
          limit(std::max(settings.maxDetections.value_or(match.family.maxDetections), 0)),
          limitOfPieces(std::max<size_t>(limit, match.family.maxDetections)),
          suppressor(rules.iouThreshold, rules.suppressesAcrossClasses)
    {
        // A quantised score means nothing without its scale, which the file does not give.
        for (const auto &[name, type] : model.outputs) {
            require(sizeOf(type.element) > 1 || match.family.readsBytes,
                    "decoder={} reads floating-point numbers, but the output '{}' of the model "
                    "'{}' is {}; export the model with its outputs dequantised",
                    match.family.name, name, model.name, toString(type));
        }
    }

    void read(std::span<const Tensor> outputs, const Filter &wanted)
    {
        scratch.resize(outputs.size());
        values.clear();
        for (size_t i = 0; i < outputs.size(); ++i) {
            const bool convert = outputs[i].element() != DataType::Float32;
            if (convert && (!scratch[i].bytes() || scratch[i].shape() != outputs[i].shape()))
                scratch[i] = Tensor({DataType::Float32, outputs[i].shape()});
            if (convert)
                convertElements(outputs[i], scratch[i]);
            values.push_back((convert ? scratch[i] : outputs[i]).values<const float>());
        }
        if (joined) {
            joined->gather(values, gathered);
            values.assign(gathered.begin(), gathered.end());
        }
        candidates.clear();
        head->propose(values, wanted, candidates);
        requireProbabilities();
    }

    void requireProbabilities() const
    {
        // A quantised sigmoid may pass 1 by a step.
        constexpr float highestScore = 1.05f;
        const auto best = std::ranges::max_element(candidates, {}, &Candidate::score);
        if (!checksScores || best == candidates.end() || best->score <= highestScore)
            return;
        fail("the model '{}' gives a score of {:.3g} when it is read with decoder={}, so that is "
             "not what its outputs mean. If they are logits, set activation=sigmoid; otherwise set "
             "another decoder, or describe the head in a .modelinfo{}",
             modelName, best->score, family, keys.empty() ? "" : fmt::format(", with {}", keys));
    }

    void measureObjects(const Mapping &mapping, Results &results)
    {
        const Affine toInput = mapping.toFrame.inverse();
        for (Object &object : results.objects) {
            if (const Box box = clip(boundsOf(object), mapping.region); hasArea(box))
                std::ranges::copy(head->measure(values, toInput(box)),
                                  std::back_inserter(object.findings.values));
        }
    }

    Classification kindOf(const Candidate &candidate) const
    {
        const int id = candidate.classId;
        return {modelName, id < std::ssize(names) ? names[id] : "", id, candidate.score};
    }

    Findings summary()
    {
        Findings findings = head->summarise(values, filter, names);
        for (Classification &kind : findings.classes)
            kind.model = modelName;
        return findings;
    }

    Findings bestClasses()
    {
        Findings findings;
        const auto best = std::span(candidates).first(std::min(limit, candidates.size()));
        std::partial_sort(candidates.begin(), candidates.begin() + std::ssize(best),
                          candidates.end(), isBetter);
        for (const Candidate &candidate : best)
            findings.classes.push_back(kindOf(candidate));
        return findings;
    }

    void addObjects(const Mapping &mapping, std::optional<int> parentId, size_t most,
                    Results &results)
    {
        std::ranges::sort(candidates, isBetter);
        if (rules.listsByRow) {
            candidates.resize(std::min(most, candidates.size()));
            std::ranges::sort(candidates, {}, &Candidate::row);
        }
        suppressor.clear();
        isFull = true;
        size_t full = results.objects.size() + most;
        int id = nextId(results);
        for (const Candidate &candidate : candidates) {
            if (results.objects.size() == full)
                return;
            if (!hasArea(candidate.box) || !suppressor.admit(candidate))
                continue;
            Object object{.id = id,
                          .parentId = parentId,
                          .kind = kindOf(candidate),
                          .box = candidate.box,
                          .angle = candidate.angle,
                          .findings = head->describe(values, candidate)};
            if (!land(object, mapping))
                continue;
            if (object.findings.mask && isBlank(*object.findings.mask)) {
                // It still counts, or thousands of masks could be computed in vain.
                --full;
                continue;
            }
            results.objects.push_back(std::move(object));
            ++id;
        }
        isFull = results.objects.size() == full;
    }

    /// Suppression goes on where addObjects() ended.
    void addCandidates(const Mapping &mapping, Results &results)
    {
        std::erase_if(candidates, [&](const Candidate &candidate) {
            return filter.accepts(candidate.classId, candidate.score) || !hasArea(candidate.box);
        });
        std::ranges::sort(candidates, isBetter);
        const size_t full = results.candidates.size() + limit;
        for (const Candidate &candidate : candidates) {
            if (results.candidates.size() == full)
                break;
            if (!suppressor.admit(candidate))
                continue;
            Object object{
                .kind = kindOf(candidate), .box = candidate.box, .angle = candidate.angle};
            if (land(object, mapping))
                results.candidates.push_back(std::move(object));
        }
    }

    Filter lowered(const Mapping &mapping, const auto &lower) const
    {
        Filter lenient = filter;
        lenient.visible = visiblePart(mapping);
        lenient.threshold = lower(lenient.threshold);
        std::ranges::transform(lenient.thresholds, lenient.thresholds.begin(), lower);
        return lenient;
    }

    std::string modelName;
    std::string_view family;
    Task task;
    Finds finds;
    StitchRules rules;
    Settings defaults;
    std::string_view keys;
    bool checksScores;
    std::optional<JoinedOutputs> joined;
    std::unique_ptr<Head> head;
    std::vector<std::string> names;
    Filter filter;
    size_t limit;
    size_t limitOfPieces;
    /// Whether the last item had all the objects that it may.
    bool isFull = false;

    // Kept between items for their memory only.
    Suppressor suppressor;
    std::vector<Tensor> scratch; ///< For the outputs that are not float32.
    std::vector<std::vector<float>> gathered;
    std::vector<std::span<const float>> values;
    std::vector<Candidate> candidates;
};

std::string decoderOf(const Settings &settings)
{
    return customDecoderOf(settings).empty() ? settings.text("decoder").value_or("auto")
                                             : std::string(kRawDecoder);
}

DecodeSettings readDecodeSettings(const Settings &settings)
{
    DecodeSettings result{
        .decoder = decoderOf(settings),
        .customDecoder = customDecoderOf(settings),
        .labelsFile = settings.text("labels-file").value_or(""),
        .keepLabels = settings.list("keep-labels"),
        .threshold = settings.number("threshold"),
        .thresholds = readThresholds(settings),
        .iouThreshold = settings.number("iou-threshold"),
        .suppressesAcrossClasses = settings.choice<bool>("suppress"),
        .maxDetections = settings.integer("max-detections"),
    };
    if (!result.labelsFile.empty()) {
        result.labels = readLabels(result.labelsFile);
    } else if (settings.has("labels")) {
        result.labels = settings.list("labels");
        result.labelsFile = settings.find("labels")->source;
    }
    return result;
}

Decoder::Decoder(const ModelDescription &model, const DecodeSettings &settings)
    : state_(std::make_unique<State>(model, settings, chooseFamily(model, settings.decoder)))
{
}

Decoder::~Decoder() = default;

std::string_view Decoder::family() const
{
    return state_->family;
}

const Settings &Decoder::defaults() const
{
    return state_->defaults;
}

const std::vector<std::string> &Decoder::labels() const
{
    return state_->names;
}

std::vector<std::string> Decoder::objectLabels() const
{
    std::vector<std::string> labels;
    for (size_t i = 0; (state_->finds == Finds::Boxes || state_->finds == Finds::Maps) &&
                       i < state_->names.size();
         ++i) {
        if (state_->filter.keptClasses[i])
            labels.push_back(state_->names[i]);
    }
    return labels;
}

bool Decoder::findsObjects() const
{
    return state_->task == Task::Detect && family() != kRawDecoder && family() != kImageDecoder;
}

bool Decoder::locates() const
{
    return findsObjects() && state_->finds != Finds::Nothing;
}

float Decoder::threshold() const
{
    return state_->filter.threshold;
}

bool Decoder::isSureOf(const Classification &kind) const
{
    return kind.score >= 0.5f || state_->filter.thresholdOf(kind.classId) > 0;
}

StitchRules Decoder::stitchRules() const
{
    require(state_->finds != Finds::Nothing,
            "decoder={} gives one result for a whole picture, so those of region=tiles cannot be "
            "joined; set region=frame, or decoder=raw to get each tile's outputs",
            family());
    return state_->rules;
}

void Decoder::decode(std::span<const Tensor> outputs, const Mapping &mapping,
                     std::optional<int> parentId, Results &results)
{
    state_->filter.visible = visiblePart(mapping);
    state_->read(outputs, state_->filter);
    switch (state_->task) {
    case Task::Detect: state_->addObjects(mapping, parentId, state_->limit, results); break;
    case Task::Classify: land(state_->bestClasses(), mapping, parentId, results); break;
    case Task::Measure: state_->measureObjects(mapping, results); break;
    }
    land(state_->summary(), mapping, parentId, results);
}

void Decoder::decodePieces(std::span<const Tensor> outputs, const Mapping &mapping,
                           Results &results)
{
    state_->filter.visible = visiblePart(mapping);
    state_->read(outputs, state_->filter);
    state_->addObjects(mapping, std::nullopt, state_->limitOfPieces, results);
    land(state_->summary(), mapping, std::nullopt, results);
}

void Decoder::addCandidates(std::span<const Tensor> outputs, const Mapping &mapping,
                            Results &results)
{
    if (!findsObjects() || state_->isFull)
        return;
    // A pass of its own, since a family's masks and lists may depend on the threshold.
    state_->read(outputs, state_->lowered(mapping, candidateThreshold));
    state_->addCandidates(mapping, results);
}

std::vector<Glimpse> Decoder::glimpses(std::span<const Tensor> outputs, const Mapping &mapping,
                                       float share)
{
    constexpr size_t mostGlimpses = 128;
    constexpr size_t mostCandidates = 2048;
    if (!findsObjects() || state_->filter.threshold <= 0)
        return {};
    state_->read(outputs, state_->lowered(mapping, [&](float least) { return least * share; }));

    std::vector<Candidate> &candidates = state_->candidates;
    std::ranges::sort(candidates, isBetter);
    std::vector<Glimpse> seen;
    for (const Candidate &candidate :
         std::span(candidates).first(std::min(candidates.size(), mostCandidates))) {
        const auto covers = [&](const Glimpse &other) {
            return areOneThing(candidate.box, other.box);
        };
        if (seen.size() < mostGlimpses && hasArea(candidate.box) &&
            std::ranges::none_of(seen, covers))
            seen.push_back(
                {candidate.box, candidate.score / state_->filter.thresholdOf(candidate.classId)});
    }
    return seen;
}

} // namespace onnxinfer::vision
