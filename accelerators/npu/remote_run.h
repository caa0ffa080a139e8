// Passing one run's tensors to the worker and back.
#pragma once

#include "accelerators/npu/session.h"

namespace onnxinfer::npu {

class RemoteRun final : public Executable {
public:
    explicit RemoteRun(const RemoteSession &session);

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override;

private:
    /// Shared memory for a list of tensors.
    struct Staging {
        explicit Staging(std::span<const TensorInfo> tensors);

        std::vector<SharedBytes> places;
    };

    Json describe(const TensorInfo &tensor, const SharedBytes &place, bool writable) const;

    const RemoteSession &session_;
    /// For inputs that are not in shared memory already.
    Staging inputs_;
    Staging outputs_;
};

} // namespace onnxinfer::npu
