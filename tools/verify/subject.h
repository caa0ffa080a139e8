// The device, or the precision, that is to be verified.
#pragma once

#include "engine/stream/model_request.h"
#include "tools/output.h"
#include "tools/verify/witness.h"

#include <set>

namespace onnxinfer::tools {

/// What a stream would run on, except that device=auto takes any device that it would have timed.
class Subject {
public:
    /// Throws DeviceFailure if the device is missing, or there is only the CPU's float32.
    Subject(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request);
    Subject(const Subject &) = delete;
    Subject &operator=(const Subject &) = delete;

    /// "the provider qnn", or "the CPU in bfloat16".
    const std::string &name() const { return name_; }
    /// For a bug report.
    const Json &details() const { return details_; }
    const Accelerator &device() const { return *device_; }
    double tolerance(const Graph &part) const;

    Witness &witness() const { return *witness_; }
    /// They begin with the witness.
    const Accelerators &accelerators() const { return accelerators_; }
    /// False for a part that a CPU in 16 bits leaves in float32.
    bool hasShareIn(const Graph &part) const;
    /// The first nodes of the layers that the CPU has planned in 16 bits.
    const std::set<std::string> &narrowLayers() const { return narrowLayers_; }

private:
    void openDevice(const Provider &provider, const ModelRequest &request);
    void openNarrowCpu(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request);

    std::string name_;
    Json details_ = Json::object();
    /// Empty unless it is the CPU.
    NodeFilter isNarrow_;
    std::set<std::string> narrowLayers_;
    std::shared_ptr<const Accelerator> device_;
    std::shared_ptr<Witness> witness_;
    Accelerators accelerators_;
};

} // namespace onnxinfer::tools
