#include "accelerators/npu/worker/log.h"

#include "accelerators/npu/worker/ort_api.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace onnxinfer::npu {
namespace {

constexpr size_t kMostNodes = 1000;

bool mentions(std::string_view message, std::string_view words)
{
    return message.find(words) != std::string_view::npos;
}

/// One of those that take what another has left. Empty for the rest.
std::string providerIn(std::string_view message)
{
    for (const std::string name : {"CPU", "CUDA"}) {
        if (mentions(message, "[" + name + "ExecutionProvider]"))
            return name;
    }
    return {};
}

} // namespace

void Log::receive(void *context, int severity, const char * /*category*/, const char * /*id*/,
                  const char * /*place*/, const char *message)
{
    static const bool isShown = std::getenv("ONNXINFER_NPU_LOG") != nullptr;
    if (isShown)
        std::fprintf(stderr, "%s\n", message);
    static_cast<Log *>(context)->add(severity, message);
}

void Log::add(int severity, std::string_view message)
{
    const std::scoped_lock lock(mutex_);
    if (severity >= ort::kError && findings_.error.empty())
        findings_.error = message;

    // A heading for each provider, and then "  Type (name)" for each node. Old versions have all
    // on one line.
    if (mentions(message, "All nodes") && mentions(message, "placed on"))
        findings_.soleProvider = providerIn(message);
    else if (mentions(message, "placed on") || mentions(message, "Provider: ["))
        listing_ = providerIn(message);
    else if (!message.starts_with("  "))
        listing_.clear();

    for (size_t open = 0; !listing_.empty() && findings_.placed[listing_].size() < kMostNodes &&
                          (open = message.find(" (", open)) != std::string_view::npos;) {
        open += 2;
        findings_.placed[listing_].emplace_back(
            message.substr(open, message.find(')', open) - open).substr(0, 64));
    }
}

Log::Findings Log::take()
{
    const std::scoped_lock lock(mutex_);
    return std::exchange(findings_, {});
}

} // namespace onnxinfer::npu
