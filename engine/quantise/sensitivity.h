// How much each layer disturbs a model when it runs on integers, and which are not worth that.
#pragma once

#include "engine/quantise/placement.h"
#include "engine/quantise/watch.h"

namespace onnxinfer::quantise {

/// Each layer's share of the time that all take in floats, as their sizes suggest. By their nodes.
struct Work {
    Work(const Workbench &bench, const SourceModel &model, const Samples &samples);

    double shareOf(const LayerSet &layers) const;

    std::map<size_t, double> shares;
    /// In multiplications.
    double total = 0;
    /// Those that read one vector for each picture.
    LayerSet onVectors;
};

/// Holds edited copies of a model against the model, where its layers end.
class NoiseMeter {
public:
    /// It keeps the samples, and so they must be few. Copies run on the first `tried` of them.
    NoiseMeter(const Workbench &bench, const SourceModel &model, const Samples &samples,
               size_t tried);

    /// The power of the difference over that by which the samples differ, as the mean over the
    /// values where the layers end.
    double noiseOf(SourceModel edited) const;

private:
    const Workbench &bench_;
    std::vector<std::string> probes_;
    /// Holds the packed weights that the copies share.
    Watch exact_;
    /// These two are for each sample that is tried.
    std::vector<std::vector<Tensor>> inputs_;
    std::vector<std::vector<std::vector<float>>> expected_;
    /// For each probe, and for as many samples.
    std::vector<double> powers_;
};

/// The layers that read one value. They stand or fall together, since they share its pair.
struct Suspect {
    LayerSet layers;
    double work = 0;
    /// With only these on integers.
    double noise = 0;
};

/// Of at least one, those that take away the most noise for their work: up to `share` of the work,
/// or without that, as many as are worth it.
LayerSet chooseFloatLayers(std::vector<Suspect> suspects, std::optional<double> share);

} // namespace onnxinfer::quantise
