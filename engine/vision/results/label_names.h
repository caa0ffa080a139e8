// Whether the names in a user's list of labels can select anything.
#pragma once

#include "engine/vision/results/results.h"

#include <span>

namespace onnxinfer::vision {

/// Those that these stages can give, which must all have a vocabulary, and those of the objects.
std::vector<std::string> possibleLabels(std::span<const Stage> stages,
                                        std::span<const Object> objects);

/// The names that select none of the labels.
std::vector<std::string> namesSelectingNone(std::vector<std::string> names,
                                            const std::vector<std::string> &labels);

/// The names that would be the label but for their case. Of another element's labels only those
/// that have come are known, so no other mistake shows.
std::vector<std::string> namesInOtherCase(const std::vector<std::string> &names,
                                          const std::string &label);

} // namespace onnxinfer::vision
