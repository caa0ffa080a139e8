#include "engine/settings/published/published.h"

#include "engine/base/file.h"
#include "engine/settings/documents/pattern.h"
#include "engine/settings/documents/text.h"
#include "engine/settings/labels/forms.h"
#include "engine/settings/metadata.h"
#include "engine/settings/modelinfo.h"
#include "engine/settings/precedence.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer {
namespace published {
namespace {

struct Format {
    const char *name;
    Document (*parse)(const std::string &text);
    std::optional<Description> (*read)(const Document &, const Subject &);
    /// For a name that other programs use too: what is in its text, even if that is damaged.
    const char *mark = nullptr;
    /// Whether it is also looked for one folder up, as for onnx/model.onnx.
    bool mayLieAbove = false;
    /// What is lost if it cannot be used.
    bool describesInput = true;
    bool describesHead = true;
};

constexpr Format kRfDetrEntry = {"rfdetr_inference", parseJson, readRfDetrMetadata};
/// Each says all that its kind of model needs.
constexpr Format kSingleFiles[] = {
    {"metadata.yaml", parseYaml, readUltralyticsMetadata, "(?i)ultralytics|(?m)^imgsz:"},
    {"infer_cfg.yml", parseYaml, readPaddleConfig},
    {"pipeline.json", parseJson, readMmdeployPipeline, R"("prep_output"|"input_map")"},
    {"config.json", parseJson, readTimmConfig,
     R"re((?s)\A(?=.*?"architecture")(?=.*?"(num_classes|crop_pct|input_size)"))re", true},
};
constexpr Format kHubConfig = {.name = "config.json",
                               .parse = parseJson,
                               .read = readTransformersConfig,
                               .mark = R"re("(architectures|id2label)"\s*:)re",
                               .mayLieAbove = true,
                               .describesInput = false};
constexpr Format kHubProcessor = {.name = "preprocessor_config.json",
                                  .parse = parseJson,
                                  .read = readTransformersProcessor,
                                  .mayLieAbove = true,
                                  .describesHead = false};

constexpr Format kHubVocabulary = {.name = "vocab.json", .mayLieAbove = true};

/// What came of a file that is there.
struct Reading {
    std::string source;
    bool isForeign = false;
    Description description;
    Settings input;
    std::vector<Obstacle> obstacles;
};

Reading failedReading(const Format &format, const std::string &source, std::string_view cause,
                      const Subject &model)
{
    const std::string reason = fmt::format("{}; mend or remove it", cause);
    Reading reading{source};
    if (format.describesInput) {
        reading.obstacles.push_back({reason, {"color-order", "scale", "fit"}});
        if (model.image.hasFreeSize())
            reading.obstacles.back().keys.emplace_back("width");
    }
    if (format.describesHead)
        reading.obstacles.push_back({reason, {"decoder", "labels-file"}});
    return reading;
}

Reading interpret(const Format &format, const std::string &source, std::string_view bytes,
                  const Subject &model)
{
    try {
        auto description = format.read(format.parse(decodeText(bytes)), model);
        const auto steps = description ? description->preparation : std::nullopt;
        if (!description || (steps && steps->size && !model.takes(*steps->size)))
            return {source, true};
        Reading reading{source, false, std::move(*description)};
        if (steps)
            reading.input = steps->settingsFor(model, source);
        if (steps && !steps->unfit.empty()) {
            reading.obstacles.push_back(
                {fmt::format("cannot follow '{}': it {}; remove the file", source, steps->unfit),
                 {"fit"}});
        }
        return reading;
    } catch (const Error &error) {
        return failedReading(format, source,
                             fmt::format("cannot use '{}': {}", source, error.what()), model);
    }
}

bool hasMark(const Format &format, std::string bytes)
{
    // Before it is decoded, which may fail. Marks are ASCII, so this finds them in UTF-16 too.
    std::erase(bytes, '\0');
    return !format.mark || Pattern(format.mark).isIn(bytes);
}

std::vector<std::filesystem::path> pathsOf(const Format &format, const std::filesystem::path &model)
{
    std::vector paths{(model.parent_path() / format.name).lexically_normal()};
    if (format.mayLieAbove)
        paths.push_back((model.parent_path() / ".." / format.name).lexically_normal());
    return paths;
}

std::string readCompanion(const std::filesystem::path &model, const std::filesystem::path &file)
{
    if (!liesInside(file.parent_path(), file) && !liesWithModel(model, file))
        throw FileError(fmt::format("'{}' is a link to a place outside its folder", file.string()));
    return readFile(file, "file", kMaxTextBytes);
}

/// Nothing if there is no file of this format.
std::optional<Reading> consult(const Format &format, const Subject &model)
{
    for (const std::filesystem::path &file : pathsOf(format, model.file)) {
        if (std::error_code unknown; !exists(file, unknown))
            continue;
        try {
            const std::string bytes = readCompanion(model.file, file);
            if (!hasMark(format, bytes))
                continue;
            Reading reading = interpret(format, file, bytes, model);
            reading.isForeign |= reading.description.isCommonplace &&
                                 model.inputName != kHubInput && !model.isAloneWith(file);
            return reading;
        } catch (const FileError &error) {
            if (!format.mark || model.inputName == kHubInput)
                return failedReading(format, file, error.what(), model);
        }
    }
    return std::nullopt;
}

/// Its two files vouch for each other, unless the input's name shows where the model is from.
std::vector<Reading> hubReadings(const Subject &model)
{
    const auto config = consult(kHubConfig, model);
    const auto processor = consult(kHubProcessor, model);
    const bool isNamed = model.inputName == kHubInput;
    if ((config && config->isForeign) || (processor && processor->isForeign && !isNamed))
        return {};
    std::vector<Reading> readings;
    if (config)
        readings.push_back(*config);
    if (!processor || processor->isForeign)
        return readings;
    const auto &steps = processor->description.preparation;
    const bool hasItsSize = steps && steps->size && !model.image.hasFreeSize();
    if (config || isNamed || (hasItsSize && model.isAloneWith(processor->source)))
        readings.push_back(*processor);
    return readings;
}

/// Adds what `read` makes of the file, if there is one. Where that fails, the user must state
/// `keys`.
void consultOnSound(const Format &format, const std::filesystem::path &model,
                    std::vector<std::string_view> keys, std::vector<Reading> &readings,
                    const auto &read)
{
    for (const std::filesystem::path &file : pathsOf(format, model)) {
        if (std::error_code unknown; !exists(file, unknown))
            continue;
        Reading &reading = readings.emplace_back(Reading{file});
        try {
            read(parseJson(decodeText(readCompanion(model, file))), reading);
        } catch (const Error &error) {
            reading.obstacles.push_back(
                {fmt::format("cannot use '{}': {}; mend or remove it", file.string(), error.what()),
                 std::move(keys)});
        }
        return;
    }
}

std::vector<Reading> soundReadings(const ModelFacts &facts, const std::filesystem::path &model,
                                   const TensorInfo &input, std::span<const TensorInfo> outputs)
{
    std::vector<Reading> readings;
    consultOnSound(kHubConfig, model, {"decoder", "labels-file"}, readings,
                   [&](const Document &file, Reading &reading) {
                       reading.description = readTransformersSoundConfig(file, facts, outputs);
                   });
    if (!readings.empty() && readings[0].description.head.starts_with("decoder=ctc")) {
        consultOnSound(kHubVocabulary, model, {"labels-file"}, readings,
                       [](const Document &file, Reading &reading) {
                           reading.description.labels = label_files::readTree(file);
                       });
    }
    consultOnSound(kHubProcessor, model, {"sample-rate", "features", "normalize"}, readings,
                   [&](const Document &file, Reading &reading) {
                       reading.input = {readTransformersExtractor(file, input), reading.source};
                   });
    return readings;
}

std::vector<Reading> readingsFor(const ModelFacts &facts, const std::filesystem::path &file,
                                 std::span<const TensorInfo> outputs)
{
    if (const auto sound =
            std::ranges::find_first_of(facts.inputs, kHubSoundInputs, {}, &TensorInfo::name);
        sound != facts.inputs.end()) {
        std::error_code unknown;
        return soundReadings(facts, absolute(file, unknown), *sound, outputs);
    }
    const auto subject = Subject::of(file, facts, outputs);
    if (!subject)
        return {};
    const Subject &model = *subject;
    const auto &metadata = model.facts.metadata;
    if (const auto entry = metadata.find(kRfDetrEntry.name); entry != metadata.end())
        return {interpret(kRfDetrEntry, "the model's " + entry->first, entry->second, model)};
    for (const Format &format : kSingleFiles) {
        if (const auto reading = consult(format, model); reading && !reading->isForeign)
            return {*reading};
    }
    return hubReadings(model);
}

} // namespace
} // namespace published

void addPublished(ModelProfile &profile, const std::filesystem::path &file,
                  std::span<const TensorInfo> outputs)
{
    Settings input;
    std::vector<std::string> labels;
    for (auto &reading : published::readingsFor(profile.facts, file, outputs)) {
        auto &description = reading.description;
        profile.facts.metadata.insert(description.metadata.begin(), description.metadata.end());
        // The other keys are meant for the file's own decoder.
        const Settings head(description.head, reading.source);
        if (!profile.settings.has("decoder") ||
            profile.settings.text("decoder") == head.text("decoder"))
            profile.settings = profile.settings.over(head);
        std::ranges::move(reading.obstacles, std::back_inserter(profile.obstacles));
        input = input.over(reading.input);
        if (labels.empty())
            labels = std::move(description.labels);
    }
    profile.published = overImplied(inputSettingsFromMetadata(profile), input);
    profile.labels = labelsFromMetadata(profile.facts);
    if (profile.labels.empty())
        profile.labels = std::move(labels);
}

std::vector<std::filesystem::path> publishedPaths(const std::filesystem::path &file)
{
    std::vector formats{published::kHubConfig, published::kHubProcessor, published::kHubVocabulary};
    std::ranges::copy(published::kSingleFiles, std::back_inserter(formats));
    std::vector<std::filesystem::path> paths;
    for (const published::Format &format : formats)
        std::ranges::copy(published::pathsOf(format, file), std::back_inserter(paths));
    return paths;
}

} // namespace onnxinfer
