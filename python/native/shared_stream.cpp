#include "python/native/shared_stream.h"

#include "accelerators/providers.h"

#include <utility>

namespace onnxinfer::python {

SharedStream::SharedStream(const std::filesystem::path &file, const Settings &settings)
    : stream_(std::make_shared<const Model>(builtInProviders(), file, settings,
                                            LoadOptions{listeners()}))
{
    for (const std::string &warning : onnx().warnings())
        warn(warning);
}

LoadListeners SharedStream::listeners()
{
    const auto onFallback = [this](const Fallback::Event &event) {
        if (event.isFirst)
            warn(event.warning());
    };
    return {onFallback, std::bind_front(&SharedStream::warn, this)};
}

std::string SharedStream::device()
{
    const std::scoped_lock lock(running_);
    return std::string(stream_.usesDevice() ? stream_.accelerator().device() : "cpu");
}

std::vector<Tensor> SharedStream::run(const NamedTensors &inputs, const std::stop_token &stop)
{
    const std::scoped_lock lock(running_);
    std::vector<Tensor> copies;
    // A caller who kept the outputs themselves would use up max-memory-mb.
    for (const auto &[name, output] : stream_.run(inputs, {.stop = stop})) {
        copies.push_back(Tensor::toFill(output.type()));
        std::copy_n(output.bytes(), output.byteSize(), copies.back().bytes());
    }
    return copies;
}

void SharedStream::forgetState()
{
    const std::scoped_lock lock(running_);
    stream_.forgetState();
}

void SharedStream::warn(const std::string &text)
{
    const std::scoped_lock lock(warningsMutex_);
    warnings_.push_back(text);
}

std::vector<std::string> SharedStream::takeWarnings()
{
    const std::scoped_lock lock(warningsMutex_);
    return std::exchange(warnings_, {});
}

} // namespace onnxinfer::python
