#include "gst/inference/infer_stats.h"

namespace onnxinfer::gst {

void InferStats::reset()
{
    watch(nullptr);
    const std::scoped_lock lock(mutex_);
    earlier_ = {};
}

void InferStats::watch(const Runner *runner)
{
    const std::scoped_lock lock(mutex_);
    earlier_ = current();
    runner_ = runner ? std::optional(runner->sibling()) : std::nullopt;
    gpu_ = runner ? gpuOf(*runner->accelerator()) : nullptr;
    baseline_ = transfersOf(gpu_);
    isDeviceUsed_ = true;
}

void InferStats::setDeviceUsed(bool used)
{
    const std::scoped_lock lock(mutex_);
    isDeviceUsed_ = used;
}

void InferStats::countFallback()
{
    const std::scoped_lock lock(mutex_);
    ++earlier_.fallbacks;
}

InferStats::Figures InferStats::current() const
{
    Figures figures = earlier_;
    if (runner_) {
        const Accelerator &accelerator = *runner_->accelerator();
        figures.device = isDeviceUsed_ ? accelerator.device() : "cpu";
        figures.hardware = isDeviceUsed_ ? accelerator.description() : "";
    }
    const Transfers now = transfersOf(gpu_);
    figures.transfers.uploads += now.uploads - baseline_.uploads;
    figures.transfers.downloads += now.downloads - baseline_.downloads;
    return figures;
}

GstStructure *InferStats::toStructure() const
{
    const std::scoped_lock lock(mutex_);
    const auto [device, hardware, fallbacks, transfers] = current();
    return gst_structure_new("onnxinfer-stats", "device", G_TYPE_STRING, device.c_str(), "hardware",
                             G_TYPE_STRING, hardware.c_str(), "fallbacks", G_TYPE_UINT64, fallbacks,
                             "uploads", G_TYPE_UINT64, transfers.uploads, "downloads",
                             G_TYPE_UINT64, transfers.downloads, nullptr);
}

} // namespace onnxinfer::gst
