// Colours for a graph that does some of the preparation of its pixels itself.
#pragma once

#include "engine/base/model_facts.h"
#include "engine/settings/settings.h"

namespace onnxinfer {

/// `usual` are how the network is known to be fed, but whoever exported it may have moved some of
/// that into the graph. Returns them less what `steps` do already. Colours that are only a habit,
/// and do not come to plain pixels in that way, are left out.
Settings lessPixelSteps(const Settings &usual, const ModelFacts::PixelSteps &steps, bool areSure);

} // namespace onnxinfer
