#include "gst/elements/tensordecode/stream_decoder.h"

#include "gst/protocol/frame_converter.h"

#include <utility>

namespace onnxinfer::gst {

std::vector<TensorInfo> withFreeAxes(std::vector<TensorInfo> outputs,
                                     std::span<const TensorType> sizedByData)
{
    for (size_t i = 0; i < std::min(outputs.size(), sizedByData.size()); ++i) {
        if (fits(outputs[i].type.shape, sizedByData[i].shape))
            outputs[i].type.shape = sizedByData[i].shape;
    }
    return outputs;
}

StreamDecoder::StreamDecoder(Properties &properties, Warn warn, Inform inform)
    : properties_(&properties), warn_(std::move(warn)), inform_(std::move(inform))
{
    properties.takeChanged();
    settings_ = vision::readDecodeSettings(properties.asSettings());
}

void StreamDecoder::setModel(const ModelAnnouncement &model, const std::vector<TensorInfo> &outputs)
{
    model_ = model;
    // So that a wrong decoder is refused now, and not at the first frame that is inferred.
    if (model.inputWidth > 0 && model.sizedByData.empty())
        prepare(model.inputWidth, model.inputHeight, outputs);
}

std::optional<Decoded> StreamDecoder::decode(GstBuffer *tensors, const Payload &payload,
                                             const std::vector<TensorInfo> &outputs)
{
    const SourceFrame &source = *payload.source;
    // A leaky queue may have dropped the end of another frame.
    if (!unfinished_ || unfinished_->buffer != source.buffer) {
        const auto earlier = source.results();
        unfinished_ = {.buffer = ref(source.buffer.get()),
                       .decoded = {earlier.value_or(vision::Results())},
                       .isFirstStage = !earlier};
    }
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it has just been begun, if not before.
    Frame &growing = *unfinished_;
    const MappedBuffer mapped(tensors, GST_MAP_READ);
    for (const Item &item : payload.items) {
        require(item.slots.size() == outputs.size(),
                "a buffer holds {} tensors, but its caps name {}", item.slots.size(),
                outputs.size());
        prepare(item.mapping.inputWidth, item.mapping.inputHeight, withTypes(outputs, item.types()),
                source.window.has_value());
        if (!item.isTile)
            growing.subjects.insert(item.objectId);
        if (!decoding_ || !accepts(source)) {
            growing.isUndecoded = true;
            continue;
        }
        if (source.tileCount > 0 && !growing.stitcher)
            expectTiles(source, growing);
        if (growing.stitcher || !item.isTile)
            decodeItem(mapped, item, source, growing);
    }
    if (payload.isPart)
        return std::nullopt;

    Frame frame = std::move(growing);
    unfinished_.reset();
    finish(source, frame);
    if (!frame.decoded.picture && !frame.isUndecoded && makesPictures())
        frame.decoded.picture = decoding_->pictures->make(source, {});
    return std::move(frame.decoded);
}

void StreamDecoder::expectTiles(const SourceFrame &source, Frame &frame)
{
    try {
        if (decoding_->results)
            frame.rules = decoding_->results->stitchRules();
        else if (decoding_->finisher)
            frame.rules = decoding_->finisher->stitchRules();
        frame.stitcher.emplace(areaOf(source).pixels, source.tileCount);
        hasWarnedOfTiles_ = false;
    } catch (const Error &error) {
        if (!hasFinishedFrame_)
            throw;
        if (!std::exchange(hasWarnedOfTiles_, true))
            warn_({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                   fmt::format("going by the whole frame alone: {}", error.what())});
    }
}

void StreamDecoder::decodeItem(const MappedBuffer &tensors, const Item &item,
                               const SourceFrame &source, Frame &frame)
{
    Decoded &decoded = frame.decoded;
    vision::Results &results = frame.stitcher ? frame.stitcher->add(item.mapping) : decoded.results;
    std::vector<Tensor> stored(item.slots.size());
    std::ranges::transform(item.slots, stored.begin(),
                           [&](const Slot &slot) { return tensorIn(tensors, slot); });
    const std::vector<Tensor> values = staging_.read(stored);
    if (decoding_->results) {
        require(!decoding_->pictures || !item.objectId,
                "decoder={} replaces the whole frame, so it cannot follow region=objects; set "
                "decoder=raw to get the crops",
                decoding_->results->family());
        if (frame.stitcher)
            decoding_->results->decodePieces(values, item.mapping, results);
        else if (decoding_->results->family() != vision::kImageDecoder)
            decoding_->results->decode(values, item.mapping, item.objectId, results);
        if (wantsCandidates_ && !item.objectId)
            decoding_->results->addCandidates(values, item.mapping, results);
        if (decoding_->pictures)
            decoded.picture = decoding_->pictures->make(source, values);
    } else if (description_) {
        const bool isWholeFrame =
            !source.window && !item.objectId && item.rect == visibleRect(source);
        RawOutputs raw(*description_, values, item.mapping, item.objectId, isWholeFrame);
        if (decoding_->custom) {
            const vision::Rect picture = frameWindow(source.info, source.buffer.get()).picture;
            decoding_->finisher->finish(decoding_->custom(*raw.toItem(picture)), item.mapping,
                                        item.objectId, results, frame.stitcher.has_value());
        } else {
            decoded.raw.push_back(std::move(raw));
        }
    }
}

void StreamDecoder::finish(const SourceFrame &source, Frame &frame)
{
    vision::Results &results = frame.decoded.results;
    if (!results.orientation)
        results.orientation = source.orientation;
    // Some tiles say something, but not that there is nothing in the others.
    const bool lacksTiles = frame.stitcher && !frame.stitcher->isComplete();
    const bool hasLooked =
        source.tileCount > 0 ? frame.stitcher || !frame.subjects.empty() : !source.skipped;
    if (lacksTiles)
        frame.subjects.clear();
    vision::Stage stage = stageOf(source, frame);
    if (frame.isFirstStage)
        results.inferred = hasLooked && !frame.isUndecoded;
    if (frame.stitcher)
        std::move(*frame.stitcher).finish(frame.rules, results);
    for (const std::optional<int> &subject : source.subjects) {
        const bool isLeftOut =
            (!frame.isFirstStage || lacksTiles) && !frame.subjects.contains(subject);
        if (vision::Findings *findings = isLeftOut ? findingsOf(results, subject) : nullptr)
            findings->skipped.push_back(stage.model);
        if (isLeftOut && subject && source.dueFlags.contains(*subject))
            *source.dueFlags.at(*subject) = true;
    }
    results.duration = source.window;
    if (source.window && results.inferred)
        results.events = soundEvents(source.buffer.get(), *source.window, results.findings);
    endStage(results, std::move(stage));
    hasFinishedFrame_ |= (!frame.subjects.empty() && !frame.isUndecoded) || lacksTiles;
}

std::vector<vision::Event> StreamDecoder::soundEvents(GstBuffer *sound, GstClockTime window,
                                                      const vision::Findings &heard)
{
    using Duration = audio::Onsets::Duration;
    // Each stretch of text is news.
    if (heard.text && !heard.text->empty())
        return {{vision::Event::Type::Sound, vision::Event::kNoTrack, "speech"}};
    std::vector<std::string> labels;
    for (const vision::Classification &kind : heard.classes) {
        if (!decoding_->results || decoding_->results->isSureOf(kind))
            labels.push_back(kind.label.empty() ? std::to_string(kind.classId) : kind.label);
    }
    return onsets_.update(labels, Duration(GST_BUFFER_PTS(sound)), Duration(window));
}

vision::Stage StreamDecoder::stageOf(const SourceFrame &source, const Frame &frame) const
{
    vision::Stage stage{.model = model_ ? model_->name : "",
                        .vocabulary = decoding_ ? decoding_->vocabulary : nullptr,
                        .regionLabels = source.regionLabels};
    if (decoding_ && !decoding_->custom)
        stage.locates = decoding_->results && decoding_->results->locates();
    if (frame.isUndecoded)
        return stage;
    for (const std::optional<int> &subject : frame.subjects) {
        if (subject)
            stage.sawObjects.push_back(*subject);
        else
            stage.sawWholeFrame = true;
    }
    if (frame.stitcher && !frame.stitcher->isComplete())
        stage.sawTiles = frame.stitcher->tiles();
    return stage;
}

bool StreamDecoder::accepts(const SourceFrame &source)
{
    const bool isGuessed = source.isUntried && decoding_->results;
    if (isGuessed && !hasWarnedOfGuess_) {
        warn_({ONNX_INFER_WARNING_NOT_DECODING,
               "passing frames without results: the colours of the model's pictures were guessed "
               "for decoder=raw; set scale, mean and std on tensorconvert, or start again"});
    }
    hasWarnedOfGuess_ = isGuessed;
    return !isGuessed;
}

void StreamDecoder::prepare(int inputWidth, int inputHeight, std::vector<TensorInfo> outputs,
                            bool isOfSound)
{
    if (!model_)
        fail("no model has run on these tensors; put onnxinfer before tensordecode");
    if (properties_->takeChanged() || profile_ != model_->profile) {
        if (std::exchange(profile_, model_->profile) != model_->profile)
            withProperties_.reset();
        try {
            auto described = withSettings(profile_, properties_->asSettings());
            settings_ = vision::readDecodeSettings(described->settings);
            withProperties_ = std::move(described);
            description_.reset();
        } catch (const Error &error) {
            refuse(ONNX_INFER_WARNING_SETTINGS_REFUSED, error);
        }
    }
    const vision::ModelDescription description{
        model_->name,
        inputWidth,
        inputHeight,
        withFreeAxes(std::move(outputs), model_->sizedByData),
        withProperties_ ? withProperties_ : profile_,
        isOfSound};
    if (description_ != description)
        makeDecoding(description);
}

std::unique_ptr<StreamDecoder::Decoding>
StreamDecoder::decodingFor(const vision::ModelDescription &model,
                           const vision::DecodeSettings &settings)
{
    auto decoding = std::make_unique<Decoding>();
    std::string_view family = settings.decoder;
    if (const std::string &name = settings.customDecoder; !name.empty()) {
        if (!customDecoders_.contains(name))
            customDecoders_.emplace(name, findCustomDecoder(name));
        decoding->custom = customDecoders_.at(name);
        decoding->finisher = std::make_unique<vision::CustomFinisher>(
            model, settings,
            [this](const std::string &text) { warn_({ONNX_INFER_WARNING_UNKNOWN_LABEL, text}); });
        family = name;
    } else if (family != vision::kRawDecoder) {
        decoding->results = std::make_unique<vision::Decoder>(model, settings);
        decoding->vocabulary =
            std::make_shared<std::vector<std::string>>(decoding->results->objectLabels());
        family = decoding->results->family();
        if (vision::isPictureFamily(family))
            decoding->pictures = std::make_unique<PictureOutput>(model, family);
    }
    inform_(fmt::format("decoding {} as {}", toString(model.outputs), family));
    return decoding;
}

void StreamDecoder::makeDecoding(const vision::ModelDescription &description)
{
    // Another size alone is no news to those who watch the vocabulary.
    const vision::Vocabulary earlier = decoding_ && description_ ? decoding_->vocabulary : nullptr;
    decoding_.reset();
    try {
        decoding_ = decodingFor(description, settings_);
        if (earlier && decoding_->vocabulary && *earlier == *decoding_->vocabulary)
            decoding_->vocabulary = earlier;
        provenSettings_ = settings_;
    } catch (const Error &error) {
        const bool kept = provenSettings_ && tryDecoding(description, *provenSettings_);
        refuse(kept ? ONNX_INFER_WARNING_SETTINGS_REFUSED : ONNX_INFER_WARNING_NOT_DECODING, error);
    }
    description_ = description;
}

bool StreamDecoder::tryDecoding(const vision::ModelDescription &description,
                                const vision::DecodeSettings &settings)
{
    try {
        decoding_ = decodingFor(description, settings);
        return true;
    } catch (const Error &) {
        return false;
    }
}

void StreamDecoder::refuse(OnnxInferWarning consequence, const Error &error) const
{
    if (!provenSettings_)
        fail("{}", error.what());
    const bool isKept = consequence == ONNX_INFER_WARNING_SETTINGS_REFUSED;
    warn_({consequence,
           fmt::format("{}: {}",
                       isKept ? "keeping the earlier settings" : "passing frames without results",
                       error.what())});
}

} // namespace onnxinfer::gst
