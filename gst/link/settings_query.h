// The query by which tensorconvert learns how the model wants its pictures. On the way, onnxinfer
// asks tensordecode for the decoder that the user has named, since that tells the family.
#pragma once

#include "engine/vision/decoder.h"
#include "engine/vision/input_settings.h"
#include "gst/gpu/gpu.h"

namespace onnxinfer::gst {

/// Empty if no model answers.
vision::ModelSettings queryModelSettings(GstPad *tensorPad);
bool isModelSettingsQuery(GstQuery *query);
void answerModelSettings(GstQuery *query, vision::ModelSettings settings);

/// "auto" if no decoder answers.
std::string queryDecoder(GstPad *tensorPad);
bool isDecoderQuery(GstQuery *query);
void answerDecoder(GstQuery *query, const std::string &decoder);

/// The GPU on which the model reads its input, which may be null. Nothing if no model answers.
/// `frames` is the device that the frames lie on, if any, and the model may move there.
std::optional<Gpu> queryInputGpu(GstPad *tensorPad, const Gpu &frames);
bool isInputGpuQuery(GstQuery *query);
Gpu gpuOfFrames(GstQuery *query);
void answerInputGpu(GstQuery *query, const Gpu &device);

/// Asked upstream, so that tensordecode can tell before any data whether the video will change.
/// Nothing until a model of pictures has loaded.
std::optional<vision::ModelDescription> queryModelDescription(GstPad *tensorPad);
bool isModelDescriptionQuery(GstQuery *query);
void answerModelDescription(GstQuery *query, const vision::ModelDescription &model);

} // namespace onnxinfer::gst
