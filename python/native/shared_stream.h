// A model and its one Stream, for any number of threads. Nothing here touches Python.
#pragma once

#include "engine/stream/stream.h"

namespace onnxinfer::python {

class SharedStream {
public:
    /// Throws as Model does, or Interrupted.
    SharedStream(const std::filesystem::path &file, const Settings &settings);

    const OnnxModel &onnx() const { return stream_.model().onnx(); }
    /// Without those that are fed back.
    const std::vector<TensorInfo> &inputs() const { return stream_.inputs(); }
    std::string device();

    /// The outputs are the caller's alone, and no part of the model's memory.
    std::vector<Tensor> run(const NamedTensors &inputs, const std::stop_token &stop);
    void forgetState();
    /// Those since the last call.
    std::vector<std::string> takeWarnings();

private:
    LoadListeners listeners();
    void warn(const std::string &text);

    std::mutex warningsMutex_; // Guards warnings_, and is taken last.
    std::vector<std::string> warnings_;
    std::mutex running_; // Guards stream_.
    Stream stream_;
};

} // namespace onnxinfer::python
