// Decodes a stream's tensors while its model and tensordecode's properties change.
#pragma once

#include "engine/audio/onsets.h"
#include "engine/stream/staging.h"
#include "engine/vision/decode/custom_finisher.h"
#include "engine/vision/decode/stitching/stitcher.h"
#include "gst/core/tensors_meta.h"
#include "gst/core/warning.h"
#include "gst/elements/properties.h"
#include "gst/elements/tensordecode/picture_output.h"
#include "gst/library/custom_decoders.h"
#include "gst/protocol/model_event.h"
#include "gst/protocol/payload.h"

#include <functional>

namespace onnxinfer::gst {

/// With the axes that the data decides left free, so that one decoder serves every frame.
std::vector<TensorInfo> withFreeAxes(std::vector<TensorInfo> outputs,
                                     std::span<const TensorType> sizedByData);

/// All that one buffer's tensors come to.
struct Decoded {
    /// Those of earlier models on this frame, with ours added.
    vision::Results results;
    std::vector<RawOutputs> raw;
    /// Takes the frame's place.
    std::optional<PictureOutput::Picture> picture;
};

/// Settings that do not fit the model throw only until some have fitted, and then warn: the labels
/// and the model may well be changed one after the other, and the stream must outlive that.
class StreamDecoder {
public:
    using Warn = std::function<void(const Warning &)>;
    using Inform = std::function<void(const std::string &)>;

    StreamDecoder(Properties &properties, Warn warn, Inform inform);

    /// `outputs` are as the caps have them.
    void setModel(const ModelAnnouncement &model, const std::vector<TensorInfo> &outputs);
    /// Nothing until the frame's last part has come.
    std::optional<Decoded> decode(GstBuffer *tensors, const Payload &payload,
                                  const std::vector<TensorInfo> &outputs);
    /// Whether a later element has a use for Results::candidates.
    void wantCandidates(bool areWanted) { wantsCandidates_ = areWanted; }
    /// After a flush.
    void forgetParts() { unfinished_.reset(); }
    /// When time jumps, after which any sound is a new one.
    void forgetSounds() { onsets_ = {}; }

    /// False until a decoder has been chosen.
    bool makesPictures() const { return decoding_ && decoding_->pictures; }

private:
    /// What becomes of one model's outputs. With no decoder, they stay raw.
    struct Decoding {
        std::unique_ptr<vision::Decoder> results;
        std::unique_ptr<PictureOutput> pictures;
        CustomDecoder custom;
        std::unique_ptr<vision::CustomFinisher> finisher;
        vision::Vocabulary vocabulary;
    };

    /// What the parts so far come to.
    struct Frame {
        BufferPtr buffer;
        Decoded decoded;
        bool isFirstStage = false;
        /// Those of SourceFrame::subjects whose tensors have come.
        std::set<std::optional<int>> subjects;
        bool isUndecoded = false;
        /// Set if the frame has tiles, whose results wait in it.
        std::optional<vision::Stitcher> stitcher;
        vision::StitchRules rules;
    };

    /// Our own decoders read nothing that rests on a guess.
    bool accepts(const SourceFrame &source);
    /// Gives the frame a stitcher, unless the decoder has no use for tiles.
    void expectTiles(const SourceFrame &source, Frame &frame);
    void decodeItem(const MappedBuffer &tensors, const Item &item, const SourceFrame &source,
                    Frame &frame);
    void finish(const SourceFrame &source, Frame &frame);
    /// Those of a window that the model has heard.
    std::vector<vision::Event> soundEvents(GstBuffer *sound, GstClockTime window,
                                           const vision::Findings &heard);
    vision::Stage stageOf(const SourceFrame &source, const Frame &frame) const;
    void prepare(int inputWidth, int inputHeight, std::vector<TensorInfo> outputs,
                 bool isOfSound = false);
    /// Throws if the settings do not fit the model.
    std::unique_ptr<Decoding> decodingFor(const vision::ModelDescription &model,
                                          const vision::DecodeSettings &settings);
    void makeDecoding(const vision::ModelDescription &description);
    bool tryDecoding(const vision::ModelDescription &description,
                     const vision::DecodeSettings &settings);
    void refuse(OnnxInferWarning consequence, const Error &error) const;

    Properties *properties_;
    Warn warn_;
    Inform inform_;
    /// As the properties have them, and as they last fitted a model.
    vision::DecodeSettings settings_;
    std::optional<vision::DecodeSettings> provenSettings_;
    std::optional<ModelAnnouncement> model_;
    /// Whose settings lie under the properties' in `settings_`.
    std::shared_ptr<const ModelProfile> profile_;
    /// The same with the properties over its settings, unless they made no sense.
    std::shared_ptr<const ModelProfile> withProperties_;
    /// What `decoding_` was made for. That is null while no settings fit.
    std::optional<vision::ModelDescription> description_;
    std::unique_ptr<Decoding> decoding_;
    /// Those that the stream has used, which it keeps whatever the application registers later.
    std::map<std::string, CustomDecoder> customDecoders_;
    bool hasWarnedOfGuess_ = false;
    bool hasFinishedFrame_ = false;
    bool hasWarnedOfTiles_ = false;
    bool wantsCandidates_ = false;
    std::optional<Frame> unfinished_;
    audio::Onsets onsets_;
    Staging staging_;
};

} // namespace onnxinfer::gst
