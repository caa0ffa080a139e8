#include "accelerators/gpu/program.h"

#include "accelerators/gpu/instance.h"
#include "accelerators/gpu/kernel.h"
#include "engine/base/interruption.h"
#include "engine/runtime/memory_plan.h"
#include "engine/runtime/thread_pool.h"

#include <utility>

namespace onnxinfer::gpu {
namespace {

/// No device asks more of a binding's offset.
constexpr int64_t kBlockAlignment = 256;

void appendAxes(Constants &constants, const std::vector<int64_t> &values, uint32_t missing)
{
    constants.insert(constants.end(), kShaderAxes - values.size(), missing);
    constants.insert(constants.end(), values.begin(), values.end());
}

/// Offsets are left to push constants, so that the repeated blocks of a network share pipelines.
Constants constantsOf(const Step &step, const Schedule &schedule)
{
    Constants constants{uint32_t(step.groupSize)};
    appendAxes(constants, step.shape, 1);
    for (size_t binding = 0; binding < kBindings; ++binding) {
        const auto view = binding < step.operands.size() ? step.operands[binding] : std::nullopt;
        constants.push_back(view ? uint32_t(schedule.blocks()[view->block].element) : 0);
        constants.push_back(
            view && (binding == 0 ? schedule.isPackedForWriting(*view) : schedule.isPacked(*view)));
        appendAxes(constants, view ? repeating(view->shape, view->strides) : Strides(), 0);
    }
    constants.insert(constants.end(), step.settings.words.begin(), step.settings.words.end());
    return constants;
}

/// For each block. One that nothing uses has no size.
std::vector<MemoryBlock> lifetimesIn(const Lowered &lowered)
{
    const Schedule &schedule = lowered.schedule;
    std::vector<MemoryBlock> lifetimes(schedule.blocks().size());
    int now = 0;
    const auto use = [&](const View &view) {
        MemoryBlock &lifetime = lifetimes[view.block];
        const auto size = int64_t(schedule.blocks()[view.block].byteSize());
        lifetime = {size_t(divideUp(size, kBlockAlignment) * kBlockAlignment),
                    lifetime.size > 0 ? lifetime.firstUse : now, now};
    };
    std::ranges::for_each(lowered.inputs, use);
    for (const Step &step : schedule.steps()) {
        for (const std::optional<View> &operand : step.operands) {
            if (operand)
                use(*operand);
        }
        ++now;
    }
    std::ranges::for_each(lowered.outputs, use);
    return lifetimes;
}

} // namespace

Program::Program(std::shared_ptr<Context> context, const Graph &graph, const Target &target)
    : context_(std::move(context)), graph_(graph), lowered_(lower(graph, target)),
      hasSteps_(graph.size())
{
    for (const Step &step : steps())
        hasSteps_[step.node] = true;
    placeBlocks();
    compilePipelines();
}

void Program::placeBlocks()
{
    const std::vector<Block> &blocks = lowered_.schedule.blocks();
    const std::vector<MemoryBlock> lifetimes = lifetimesIn(lowered_);
    std::vector<size_t> constant;
    std::vector<size_t> passing;
    std::vector<MemoryBlock> passingLifetimes;
    offsets_.resize(blocks.size());
    size_t constantsSize = 0;
    for (size_t block = 0; block < blocks.size(); ++block) {
        if (lifetimes[block].size == 0)
            continue;
        if (blocks[block].contents) {
            constant.push_back(block);
            offsets_[block] = std::exchange(constantsSize, constantsSize + lifetimes[block].size);
        } else {
            passing.push_back(block);
            passingLifetimes.push_back(lifetimes[block]);
        }
    }

    const MemoryPlan plan = planMemory(passingLifetimes);
    arenaSize_ = plan.size;
    for (size_t i = 0; i < passing.size(); ++i)
        offsets_[passing[i]] = plan.offsets[i];

    constants_ = std::make_unique<Buffer>(context_, constantsSize);
    for (const size_t block : constant) {
        throwIfInterrupted();
        const Tensor contents = blocks[block].contents();
        constants_->write(offsets_[block], {contents.bytes(), contents.byteSize()});
    }
}

void Program::compilePipelines()
{
    // A driver takes up to a second over each, the first time.
    std::map<std::pair<const uint32_t *, Constants>, std::vector<size_t>> alike;
    for (size_t step = 0; step < steps().size(); ++step)
        alike[{steps()[step].shader.data(), constantsOf(steps()[step], lowered_.schedule)}]
            .push_back(step);
    std::vector<const decltype(alike)::value_type *> tasks;
    tasks.reserve(alike.size());
    for (const auto &entry : alike)
        tasks.push_back(&entry);

    pipelines_.resize(steps().size());
    std::vector<std::exception_ptr> failures(tasks.size());
    const std::stop_token stop = Interruptible::token();
    const auto pool = ThreadPool::shared();
    Team(*pool, 0).forEach(std::ssize(tasks), [&](int64_t task, int /*slot*/) {
        const auto &[key, users] = *tasks[task];
        try {
            for (size_t i = 0; i < users.size() && !stop.stop_requested(); ++i)
                pipelines_[users[i]] =
                    context_->pipelines().get(steps()[users[i]].shader, key.second);
        } catch (...) {
            failures[task] = std::current_exception();
        }
    });
    for (const std::exception_ptr &failure : failures) {
        if (failure)
            std::rethrow_exception(failure);
    }
    throwIfInterrupted();
    context_->pipelines().save();
}

std::string_view Program::kernelName(NodeId node) const
{
    return hasSteps_[node] ? findKernel(graph_[node])->name : "in place";
}

std::unique_ptr<Executable> Program::instantiate(int /*threads*/) const
{
    return std::make_unique<Instance>(*this);
}

Range Program::rangeOf(const View &dense, const Buffer &arena) const
{
    const size_t size = sizeOf(lowered_.schedule.blocks()[dense.block].element);
    return arena.range(offsets_[dense.block] + dense.offset * size,
                       elementCount(dense.shape) * size);
}

Range Program::input(size_t number, const Buffer &arena) const
{
    return rangeOf(lowered_.inputs[number], arena);
}

Range Program::output(size_t number, const Buffer &arena) const
{
    return rangeOf(lowered_.outputs[number], arena);
}

void Program::record(size_t step, const Buffer &arena, Commands &commands) const
{
    const Step &dispatch = steps()[step];
    std::vector<Range> bindings;
    std::vector<uint32_t> starts;
    for (const std::optional<View> &operand : dispatch.operands) {
        if (!operand) {
            bindings.push_back(bindings.back());
            starts.push_back(0);
            continue;
        }
        const Block &block = lowered_.schedule.blocks()[operand->block];
        bindings.push_back((block.contents ? *constants_ : arena)
                               .range(offsets_[operand->block], block.byteSize()));
        starts.push_back(uint32_t(operand->offset));
    }
    commands.dispatch(pipelines_[step], bindings, starts,
                      divideUp(dispatch.invocations, dispatch.groupSize));
}

} // namespace onnxinfer::gpu
