// Which objects are meant, and which stages it takes to find them.
#pragma once

#include "engine/vision/results/results.h"

namespace onnxinfer::redaction {

/// With no names, every label is meant.
bool isMeant(const std::vector<std::string> &names, const std::string &label);

/// For each stage, whether something that is meant could be overlooked without it: it reports such
/// objects, or those in which a cascade looks for them.
std::vector<bool> neededStages(const std::vector<std::string> &names,
                               const std::vector<vision::Stage> &stages);

/// These two throw if the names would leave in view what the user wants hidden: because no stage
/// can report one of them, or because of an object's label.
void requireReportable(const std::vector<std::string> &names, const vision::Results &results);
void requireLabelled(const std::vector<std::string> &names, const vision::Results &results);

} // namespace onnxinfer::redaction
