#include "accelerators/gpu/instance.h"

#include "engine/base/error.h"

#include <utility>

namespace onnxinfer::gpu {
namespace {

size_t bytesOf(const Graph &graph, std::span<const NodeId> ids)
{
    size_t bytes = 0;
    for (const NodeId id : ids)
        bytes += graph[id].type.byteSize();
    return bytes;
}

} // namespace

Instance::Instance(const Program &program)
    : program_(program), context_(*program.context()),
      arena_(program.context(), program.arenaSize()),
      uploads_(program.context(), bytesOf(program.graph(), program.graph().inputs),
               Buffer::Use::Upload),
      downloads_(program.context(), bytesOf(program.graph(), program.graph().outputs),
                 Buffer::Use::Download),
      steps_(program.context()), inputs_(program.context())
{
    record(steps_);
}

void Instance::record(Commands &commands, VkQueryPool times) const
{
    const auto count = uint32_t(program_.steps().size());
    commands.begin();
    for (uint32_t step = 0; step <= count; ++step) {
        if (times)
            commands.writeTime(times, step, count + 1);
        if (step < count)
            program_.record(step, arena_, commands);
    }
    for (size_t i = 0, offset = 0; i < program_.graph().outputs.size(); ++i) {
        const Range output = program_.output(i, arena_);
        commands.copy(output, downloads_.range(offset, output.range));
        offset += output.range;
    }
    commands.end();
}

void Instance::recordInputs(TensorList inputs)
{
    inputs_.begin();
    deviceInputs_.clear();
    size_t uploaded = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Range place = program_.input(i, arena_);
        if (const auto &onDevice = inputs[i].deviceBytes()) {
            const auto &bytes = static_cast<const BufferBytes &>(*onDevice);
            inputs_.copy(bytes.buffer->range(bytes.offset, place.range), place);
            deviceInputs_.push_back(onDevice);
        } else {
            std::copy_n(inputs[i].bytes(), place.range, uploads_.mapped() + uploaded);
            inputs_.copy(uploads_.range(uploaded, place.range), place);
            uploaded += place.range;
        }
    }
    inputs_.end();
    if (uploaded > 0) {
        uploads_.flush();
        ++context_.uploads;
    }
}

void Instance::run(TensorList inputs, TensorList outputs, const RunContext &run)
{
    recordInputs(inputs);
    inputs_.submit(run.profiler ? &timed() : &steps_);
    if (!inputs_.wait(run.stop))
        return;
    deviceInputs_.clear();

    downloads_.invalidate();
    const std::byte *next = downloads_.mapped();
    for (const Tensor &output : outputs)
        std::copy_n(std::exchange(next, next + output.byteSize()), output.byteSize(),
                    output.bytes());
    ++context_.downloads;
    if (run.profiler)
        report(run.profiler);
}

const Commands &Instance::timed()
{
    if (timedSteps_)
        return *timedSteps_;
    require(context_.hardware().queueFamilies[context_.queue().family].timestampValidBits > 0,
            "{} cannot time its work", context_.hardware().name());
    times_ = {context_, context_.api().vkCreateQueryPool, context_.api().vkDestroyQueryPool,
              VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = uint32_t(program_.steps().size()) + 1}};
    auto commands = std::make_unique<Commands>(program_.context());
    record(*commands, times_.get());
    return *(timedSteps_ = std::move(commands));
}

void Instance::report(const Profiler &profiler) const
{
    const std::vector<Step> &steps = program_.steps();
    std::vector<uint64_t> ticks(steps.size() + 1);
    context_.check(context_.api().vkGetQueryPoolResults(
                       context_.device(), times_.get(), 0, uint32_t(ticks.size()),
                       std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                   "read the GPU's times");
    const double tickMilliseconds = context_.limits().timestampPeriod * 1e-6;
    for (size_t i = 0; i < steps.size(); ++i)
        profiler(program_.graph()[steps[i].node], program_.kernelName(steps[i].node),
                 double(ticks[i + 1] - ticks[i]) * tickMilliseconds);
}

} // namespace onnxinfer::gpu
