// Two models that take the same pictures, side by side.
#pragma once

#include "tools/agreement.h"
#include "tools/picture_files.h"
#include "tools/picture_setup.h"

namespace onnxinfer::tools {

/// Null if none of ours fits, and nothing was stated of one. Otherwise that is an error.
std::unique_ptr<vision::Decoder> findDecoder(const PictureSetup &setup,
                                             const vision::InputChoice &input);

/// Each prepares and decodes `picture` by its own settings, unless `input` says how to prepare it.
void compareOn(const Picture &picture, const PictureSetup &before, const PictureSetup &after,
               Agreement &agreement, const std::optional<vision::InputChoice> &input = {});

/// The shortest run of each in milliseconds, which other work disturbs least. They take turns.
std::array<double, 2> timeInTurn(const std::function<void()> &before,
                                 const std::function<void()> &after);
std::array<double, 2> timeOn(const Picture &picture, const PictureSetup &before,
                             const PictureSetup &after);

} // namespace onnxinfer::tools
