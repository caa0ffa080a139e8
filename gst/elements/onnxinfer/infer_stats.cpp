#include "gst/elements/onnxinfer/infer_stats.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

constexpr size_t kLatenciesKept = 1000;

/// By nearest rank; 0 of none.
double percentile(std::span<const double> sorted, size_t percent)
{
    return sorted.empty() ? 0 : sorted[(sorted.size() * percent + 99) / 100 - 1];
}

MemoryDomain::Transfers transfersOf(const Domain &domain)
{
    return domain ? domain->transfers() : MemoryDomain::Transfers();
}

void setPaths(GstStructure *fields, const char *name, const std::set<std::filesystem::path> &paths)
{
    GValue array = G_VALUE_INIT;
    gst_value_array_init(&array, paths.size());
    for (const std::filesystem::path &path : paths) {
        GValue text = G_VALUE_INIT;
        g_value_set_string(g_value_init(&text, G_TYPE_STRING), path.c_str());
        gst_value_array_append_and_take_value(&array, &text);
    }
    gst_structure_take_value(fields, name, &array);
}

} // namespace

void InferStats::reset()
{
    watch(nullptr);
    const std::scoped_lock lock(mutex_);
    earlier_ = {};
    counts_ = {};
}

void InferStats::watch(const Stream *stream)
{
    const std::scoped_lock lock(mutex_);
    earlier_ = current();
    backend_ = stream ? std::optional(stream->backend()) : std::nullopt;
    domain_ = stream ? stream->accelerator().domain() : nullptr;
    baseline_ = transfersOf(domain_);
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

void InferStats::setModel(const std::filesystem::path &file,
                          std::set<std::filesystem::path> allFiles)
{
    const std::scoped_lock lock(mutex_);
    counts_.model = file;
    counts_.files = std::move(allFiles);
}

void InferStats::count(const Backlog::Entry &frame)
{
    const std::scoped_lock lock(mutex_);
    if (frame.state != Backlog::State::Inferred) {
        ++counts_.skipped;
        counts_.late += frame.state == Backlog::State::Late ? 1 : 0;
        return;
    }
    ++counts_.inferred;
    counts_.repeated += frame.computed == 0 ? 1 : 0;
    counts_.computed += frame.computed;
    counts_.lateCrops += frame.lateItems;
    counts_.latencies.push_back(std::chrono::duration<double, std::milli>(frame.latency).count());
    if (counts_.latencies.size() > kLatenciesKept)
        counts_.latencies.pop_front();
}

void InferStats::countBatched(int items)
{
    const std::scoped_lock lock(mutex_);
    counts_.batched += items;
}

InferStats::Figures InferStats::current() const
{
    Figures figures = earlier_;
    if (backend_) {
        const Accelerator &accelerator = *backend_->inUse();
        figures.device = isDeviceUsed_ ? accelerator.device() : "cpu";
        figures.hardware = isDeviceUsed_ ? accelerator.description() : "";
    }
    const MemoryDomain::Transfers now = transfersOf(domain_);
    figures.transfers.uploads += now.uploads - baseline_.uploads;
    figures.transfers.downloads += now.downloads - baseline_.downloads;
    return figures;
}

double InferStats::computedShare() const
{
    const std::scoped_lock lock(mutex_);
    return counts_.share();
}

GstStructure *InferStats::toStructure() const
{
    const std::scoped_lock lock(mutex_);
    const auto [device, hardware, fallbacks, transfers] = current();
    GstStructure *fields = gst_structure_new(
        "onnxinfer-stats", "model", G_TYPE_STRING, counts_.model.c_str(), "device", G_TYPE_STRING,
        device.c_str(), "hardware", G_TYPE_STRING, hardware.c_str(), nullptr);
    setPaths(fields, "files", counts_.files);
    for (const auto &[name, count] : {std::pair{"inferred", counts_.inferred},
                                      {"skipped", counts_.skipped},
                                      {"late", counts_.late},
                                      {"late-crops", counts_.lateCrops},
                                      {"batched", counts_.batched},
                                      {"repeated", counts_.repeated},
                                      {"fallbacks", fallbacks},
                                      {"uploads", transfers.uploads},
                                      {"downloads", transfers.downloads}})
        gst_structure_set(fields, name, G_TYPE_UINT64, count, nullptr);
    gst_structure_set(fields, "computed", G_TYPE_DOUBLE, counts_.computed, "computed-share",
                      G_TYPE_DOUBLE, counts_.share(), nullptr);

    std::vector<double> sorted(counts_.latencies.begin(), counts_.latencies.end());
    std::ranges::sort(sorted);
    for (const auto &[name, percent] : {std::pair{"latency-p50-ms", 50},
                                        {"latency-p90-ms", 90},
                                        {"latency-p99-ms", 99},
                                        {"latency-max-ms", 100}})
        gst_structure_set(fields, name, G_TYPE_DOUBLE, percentile(sorted, percent), nullptr);
    return fields;
}

} // namespace onnxinfer::gst
