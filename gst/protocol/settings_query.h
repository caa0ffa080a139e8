// The query by which tensorconvert learns how the model wants its pictures. On the way, onnxinfer
// asks both for what the user has stated, which tells the family and spares a trial.
#pragma once

#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/decoder.h"
#include "gst/memory/memory.h"

namespace onnxinfer::gst {

/// Empty if no model answers. Nothing if a flush came first.
std::optional<vision::ModelSettings> queryModelSettings(GstPad *tensorPad);
bool isModelSettingsQuery(GstQuery *query);
void answerModelSettings(GstQuery *query, std::optional<vision::ModelSettings> settings);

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
