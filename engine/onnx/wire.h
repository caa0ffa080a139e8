// Reading protobuf's encoding itself, for what the generated classes cannot tell.
#pragma once

#include <string_view>
#include <vector>

namespace onnxinfer::importer {

/// The contents of each string or message with that field number, up to the first damage.
std::vector<std::string_view> fieldsOf(std::string_view message, int number);

/// Whether a serialised model has subgraphs more than `depth` deep.
bool nestsDeeperThan(std::string_view model, int depth);

} // namespace onnxinfer::importer
