// Settings in the metadata of a model that was made from another, so that it needs no file beside
// it, and no trial, to behave as that one did.
#pragma once

#include "engine/settings/profile.h"

namespace onnxinfer {

/// Not a path, nor what must be known before the model is read, such as the device.
bool mayBeCarried(const Setting &setting);

/// The profile's metadata, with its `settings` and `published` as far as they may be carried, its
/// labels and its tensor ids. Guesses among `published` stay guesses.
decltype(ModelFacts::metadata) metadataCarrying(const ModelProfile &profile);

/// Adds what the metadata in the profile's facts carries, under what the profile states already.
/// Returns false if it carries nothing. Throws for a setting that may not be carried.
bool addCarried(ModelProfile &profile);

} // namespace onnxinfer
