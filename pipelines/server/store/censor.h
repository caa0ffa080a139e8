// Withholds what was recorded under less redaction than its camera has now.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/store/event_record.h"

#include <mutex>

namespace onnxinfer::server {

/// What a camera hides, as JSON with `labels`, `invert` and `keep-text`; how it does so is left
/// out. Empty if it is not redacted.
std::string redactionOf(const AnalysisConfig &config);

/// For any thread. It remembers cameras that have left the configuration, or else renaming one
/// would bring its old pictures back.
class Censor {
public:
    /// By camera, as redactionOf() gives them.
    using Redactions = std::map<std::string, std::string>;

    void configure(const std::vector<CameraConfig> &cameras);
    /// For the cameras that it has not heard of.
    void inherit(Redactions earlier);
    Redactions redactions() const;

    bool withholds(const std::string &camera, const std::string &recordedUnder) const;
    /// Takes its snapshot, clip and text if they are to be withheld.
    void applyTo(EventRecord &event) const;

private:
    mutable std::mutex mutex_; // Guards redactions_.
    Redactions redactions_;
};

} // namespace onnxinfer::server
