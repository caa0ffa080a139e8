// The queries by which tensorconvert learns how the model wants its pictures or its sound. On the
// way, onnxinfer asks both for what the user has stated, which tells the family and spares a trial.
#pragma once

#include "engine/audio/recipe.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/decoder.h"
#include "gst/memory/memory.h"

namespace onnxinfer::gst {

/// Empty if no model answers. Nothing if a flush came first.
std::optional<vision::ModelSettings> queryModelSettings(GstPad *tensorPad);
bool isModelSettingsQuery(GstQuery *query);
void answerModelSettings(GstQuery *query, std::optional<vision::ModelSettings> settings);

struct SoundListener {
    audio::SoundModel model;
    /// The properties of its tensordecode.
    Settings decoding;
};

/// Nothing until a model has loaded, of whatever kind.
std::optional<SoundListener> querySoundModel(GstPad *tensorPad);
bool isSoundModelQuery(GstQuery *query);
void answerSoundModel(GstQuery *query, SoundListener listener);

/// Asked of tensorconvert, upstream. Nothing while it may yet get either sound or video.
std::optional<bool> queryIsSound(GstPad *tensorPad);
bool isMediumQuery(GstQuery *query);
void answerIsSound(GstQuery *query, std::optional<bool> isSound);

/// Those of the tensorconvert or tensordecode beyond one of onnxinfer's pads, if there is one.
std::optional<Settings> queryProperties(GstPad *tensorPad);
bool isPropertiesQuery(GstQuery *query);
void answerProperties(GstQuery *query, const Settings &properties);

/// The domain in which the model reads its input, which may be null. Nothing if no model answers.
/// `frames` is the one that the frames lie in, and the model may move there.
std::optional<Domain> queryInputDomain(GstPad *tensorPad, const Domain &frames);
bool isInputDomainQuery(GstQuery *query);
Domain framesDomainIn(GstQuery *query);
void answerInputDomain(GstQuery *query, const Domain &domain);

/// Asked upstream, so that tensordecode can tell before any data whether the video will change.
/// Nothing until a model of pictures has loaded.
std::optional<vision::ModelDescription> queryModelDescription(GstPad *tensorPad);
bool isModelDescriptionQuery(GstQuery *query);
void answerModelDescription(GstQuery *query, const vision::ModelDescription &model);

} // namespace onnxinfer::gst
