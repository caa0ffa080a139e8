// Finding out how a model wants its pixels, by trying the usual ways.
#pragma once

#include "tools/picture_files.h"
#include "tools/picture_setup.h"

namespace onnxinfer::tools {

/// The one that the model is surest of. Nothing for results that have no scores.
std::optional<vision::Classification> bestOf(const vision::Results &results);

/// Prints how the model fares on `picture` with each colour order and range, best first.
void compareColours(const PictureSetup &setup, const Picture &picture);

} // namespace onnxinfer::tools
