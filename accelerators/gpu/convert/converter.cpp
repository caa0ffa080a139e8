#include "accelerators/gpu/convert/converter.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::gpu {

/// A buffer that grows with the largest size asked for, in whole words.
class GrowingBuffer {
public:
    GrowingBuffer(std::shared_ptr<Context> context, Buffer::Use use)
        : context_(std::move(context)), use_(use)
    {
    }

    /// Only while the GPU is not using it.
    const Buffer &atLeast(size_t size)
    {
        const size_t had = buffer_ ? buffer_->size() : 0;
        // The number of crops creeps up.
        if (!buffer_ || had < size)
            return buffer_.emplace(context_, (std::max(size, had + had / 2) + 3) / 4 * 4, use_);
        return *buffer_;
    }

private:
    std::shared_ptr<Context> context_;
    Buffer::Use use_;
    std::optional<Buffer> buffer_;
};

/// What one frame needs, from its upload until its tensors are let go.
struct Converter::Workspace {
    explicit Workspace(const std::shared_ptr<Context> &context)
        : staging(context, Buffer::Use::Upload), pixels(context, Buffer::Use::Device),
          tensors(context, Buffer::Use::Device), commands(context)
    {
    }

    GrowingBuffer staging;
    GrowingBuffer pixels;
    GrowingBuffer tensors;
    Frame frame;
    std::vector<Pipeline> pipelines;
    Commands commands; // Last, since it waits.
};

/// Safe to use from any thread.
class Converter::Pool : public std::enable_shared_from_this<Pool> {
public:
    /// It comes back when its last holder lets go.
    std::shared_ptr<Workspace> lend(const std::shared_ptr<Context> &context)
    {
        std::unique_ptr<Workspace> workspace = takeIdle();
        if (!workspace)
            workspace = std::make_unique<Workspace>(context);
        return {workspace.release(), [lender = weak_from_this()](Workspace *lent) noexcept {
                    std::unique_ptr<Workspace> owned(lent);
                    if (const auto pool = lender.lock())
                        pool->takeBack(owned);
                }};
    }

private:
    std::unique_ptr<Workspace> takeIdle()
    {
        const std::scoped_lock lock(mutex_);
        if (idle_.empty())
            return nullptr;
        std::unique_ptr<Workspace> workspace = std::move(idle_.back());
        idle_.pop_back();
        return workspace;
    }

    void takeBack(std::unique_ptr<Workspace> &workspace) noexcept
    {
        try {
            // The GPU is still at work only if the tensors were dropped unread.
            workspace->commands.wait();
            workspace->frame = {};
            workspace->pipelines.clear();
            const std::scoped_lock lock(mutex_);
            idle_.push_back(std::move(workspace));
        } catch (const std::exception &) {
            workspace.reset();
        }
    }

    std::mutex mutex_; // Guards idle_.
    std::vector<std::unique_ptr<Workspace>> idle_;
};

Converter::Converter(std::shared_ptr<Context> context)
    : context_(std::move(context)), pool_(std::make_shared<Pool>())
{
}

const Buffer &Converter::gather(const Frame &frame, Workspace &workspace) const
{
    const size_t size = frame.gatheredSize();
    if (!frame.isOnHost()) {
        workspace.frame = frame;
        const Buffer &pixels = workspace.pixels.atLeast(size);
        gatherOnDevice(frame, pixels, workspace.commands);
        return pixels;
    }
    const Buffer &staging = workspace.staging.atLeast(size);
    gatherFromHost(frame, staging);
    ++context_->uploads;
    // Other GPUs share the host's memory, while this one would read across its bus.
    if (context_->hardware().properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        return staging;
    const Buffer &pixels = workspace.pixels.atLeast(size);
    workspace.commands.copy(staging.range(0, size), pixels.range(0, size));
    return pixels;
}

std::optional<Converter::Result> Converter::convert(const Frame &frame,
                                                    std::span<const vision::Crop> crops)
{
    if (!std::ranges::all_of(crops, [&](const vision::Crop &crop) {
            return shaderConverts(*context_, frame, crop);
        }))
        return std::nullopt;

    const std::shared_ptr<Workspace> workspace = pool_->lend(context_);
    const Buffer &tensors =
        workspace->tensors.atLeast(crops.back().offset + crops.back().byteSize());
    Result result{{workspace, &tensors}};
    Commands &commands = workspace->commands;
    commands.begin();
    const Buffer &pixels = gather(frame, *workspace);
    for (const vision::Crop &crop : crops) {
        const Pipeline &pipeline =
            workspace->pipelines.emplace_back(conversionPipeline(*context_, frame, crop));
        if (std::exchange(lastPipeline_, pipeline) != pipeline)
            context_->pipelines().save();
        result.mappings.push_back(
            recordConversion(pipeline, frame, crop, pixels, tensors, commands));
    }
    commands.end();
    tensors.setQueue(commands.submit(frame.isOnHost() ? context_->idlestQueue() : kQueueOfFrames));
    if (frame.isReference())
        commands.wait();
    return result;
}

std::shared_ptr<const Buffer> Converter::upload(std::span<const std::byte> tensors)
{
    const std::shared_ptr<Workspace> workspace = pool_->lend(context_);
    const Buffer &staging = workspace->staging.atLeast(tensors.size());
    const Buffer &destination = workspace->tensors.atLeast(tensors.size());
    std::ranges::copy(tensors, staging.mapped());
    staging.flush();
    ++context_->uploads;

    Commands &commands = workspace->commands;
    commands.begin();
    commands.copy(staging.range(0, tensors.size()), destination.range(0, tensors.size()));
    commands.end();
    destination.setQueue(commands.submit());
    return {workspace, &destination};
}

} // namespace onnxinfer::gpu
