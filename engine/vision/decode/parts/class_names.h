// Fitting the user's labels to a model's classes.
#pragma once

#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

/// One name for each class, empty where it has none: the user's, else the model's own, else
/// built-in ones. Throws if the user's do not fit, or the model's own cannot be read.
std::vector<std::string> classNames(const ModelDescription &model, const Family &family,
                                    int classCount, const DecodeSettings &settings);

/// Which classes `keepLabels` selects; all if it is empty. Throws, blaming `setting`,
/// if it has an unknown name.
std::vector<bool> keptClasses(const std::vector<std::string> &names,
                              const std::vector<std::string> &keepLabels,
                              std::string_view setting = "keep-labels");

} // namespace onnxinfer::vision
