// Rules as users write them: see docs/events.md.
#pragma once

#include "engine/settings/documents/key_file.h"
#include "engine/vision/results/events.h"

#include <filesystem>
#include <span>

namespace onnxinfer::vision {

constexpr size_t kMostRules = 256;
constexpr size_t kMostRulePoints = 256;

/// Whether it begins with line, zone or mask.
bool isRuleHeading(std::string_view heading);

/// Each group is a rule. One that has a mistake is left out, and the mistake is added to
/// `mistakes`.
std::vector<Rule> rulesIn(std::span<const KeyFile::Group> groups,
                          std::vector<KeyFile::Mistake> &mistakes);

/// Throws, naming each mistake with its line.
std::vector<Rule> readRules(const std::filesystem::path &file);

} // namespace onnxinfer::vision
