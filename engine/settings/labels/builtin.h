// The class names of the data sets that most stock models are trained on.
#pragma once

#include <string>
#include <vector>

namespace onnxinfer {

/// COCO's 80 kinds of object.
std::vector<std::string> cocoLabels();

/// The same by COCO's own ids: 91 names, of which the first and ten others are empty.
std::vector<std::string> sparseCocoLabels();

/// ImageNet's 1000 classes in the order of their synsets, each with its synonyms: "tabby, tabby
/// cat". A model with 1001 classes has a background before them.
std::vector<std::string> imageNetLabels();

/// PASCAL VOC's 20 classes, after "background".
std::vector<std::string> vocLabels();

} // namespace onnxinfer
