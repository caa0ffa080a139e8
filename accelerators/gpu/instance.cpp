#include "accelerators/gpu/instance.h"

#include "engine/base/error.h"
#include "engine/runtime/thread_pool.h"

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

/// One core copies a detector's input and output no faster than a large GPU runs the model.
void copyTogether(Team &team, const std::byte *from, size_t size, std::byte *to)
{
    // A smaller piece is copied before a thread has woken, and more threads share one bus.
    constexpr size_t smallestPiece = size_t{512} << 10, mostPieces = 8;
    const size_t pieces = std::clamp<size_t>(size / smallestPiece, 1, mostPieces);
    team.forEach(int64_t(pieces), [&](int64_t index, int /*slot*/) {
        const size_t start = size * index / pieces;
        std::copy(from + start, from + size * (index + 1) / pieces, to + start);
    });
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

void Instance::record(Commands &commands, Stopwatch *stopwatch) const
{
    const auto recordStep = [&](size_t step) {
        program_.record(step, program_.dispatch(step), arena_, commands);
    };
    commands.begin();
    if (stopwatch)
        stopwatch->record(commands, program_.order(), recordStep);
    else
        std::ranges::for_each(program_.order(), recordStep);
    for (size_t i = 0, offset = 0; i < program_.graph().outputs.size(); ++i) {
        const Range output = program_.output(i, arena_);
        commands.copy(output, downloads_.range(offset, output.range));
        offset += output.range;
    }
    commands.end();
}

std::optional<size_t> Instance::recordInputs(TensorList inputs, Team &team)
{
    inputs_.begin();
    deviceInputs_.clear();
    size_t uploaded = 0;
    std::optional<size_t> queue;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Range place = program_.input(i, arena_);
        if (const auto &onDevice = inputs[i].deviceBytes()) {
            const auto &bytes = static_cast<const BufferBytes &>(*onDevice);
            inputs_.copy(bytes.buffer->range(bytes.offset, place.range), place);
            deviceInputs_.push_back(onDevice);
            // The run can follow only one queue, so the host waits for any other.
            if (const auto other = std::exchange(queue, bytes.buffer->queue());
                other && other != queue)
                runOnce(program_.context(), *other, [](Commands &) {});
        } else {
            copyTogether(team, inputs[i].bytes(), place.range, uploads_.mapped() + uploaded);
            inputs_.copy(uploads_.range(uploaded, place.range), place);
            uploaded += place.range;
        }
    }
    inputs_.endAsPrelude();
    if (uploaded > 0) {
        uploads_.flush();
        ++context_.uploads;
    }
    return queue;
}

void Instance::run(TensorList inputs, TensorList outputs, const RunContext &run)
{
    const std::optional<size_t> queue = recordInputs(inputs, run.team);
    inputs_.submit(queue, run.profiler ? &timed() : &steps_);
    if (!inputs_.wait(run.stop))
        return;
    deviceInputs_.clear();

    downloads_.invalidate();
    const std::byte *next = downloads_.mapped();
    for (const Tensor &output : outputs)
        copyTogether(run.team, std::exchange(next, next + output.byteSize()), output.byteSize(),
                     output.bytes());
    ++context_.downloads;
    if (run.profiler)
        report(run.profiler);
}

const Commands &Instance::timed()
{
    if (timedSteps_)
        return *timedSteps_;
    require(Stopwatch::worksOn(context_), "{} cannot time its work", context_.hardware().name());
    stopwatch_ = std::make_unique<Stopwatch>(context_, program_.steps().size());
    auto commands = std::make_unique<Commands>(program_.context());
    record(*commands, stopwatch_.get());
    return *(timedSteps_ = std::move(commands));
}

void Instance::report(const Profiler &profiler) const
{
    const std::vector<Step> &steps = program_.steps();
    const std::vector<double> times = stopwatch_->milliseconds();
    for (size_t i = 0; i < steps.size(); ++i)
        profiler(program_.graph()[steps[i].node], program_.kernelName(steps[i].node), times[i]);
}

} // namespace onnxinfer::gpu
