// Class names, from a file or a property.
#pragma once

#include "engine/settings/documents/text.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

/// Each name at its class's number, from a file of any form in docs/labels.md. Throws if it has
/// none, or is damaged or ambiguous.
std::vector<std::string> readLabels(const std::filesystem::path &file);

/// Whether it stands for a background or an unused number, as "__background__" and "N/A" do.
bool namesNothing(const std::string &label);

/// Whether an item of keep-labels or region-labels means this label.
bool selects(const std::string &wanted, const std::string &label);
bool anySelects(const std::vector<std::string> &wanted, const std::string &label);

/// The few that are spelt most like `wanted`, in quotes. Empty if none has a name.
std::string nearestLabels(const std::string &wanted, const std::vector<std::string> &labels);

} // namespace onnxinfer
