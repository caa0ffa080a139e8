#include "accelerators/gpu/program.h"

#include "accelerators/gpu/instance.h"
#include "accelerators/gpu/kernel.h"
#include "engine/base/interruption.h"

namespace onnxinfer::gpu {
namespace {

/// Each upload waits for the GPU, so small constants go together.
constexpr size_t kUploadBytes = mebibytes(4);

} // namespace

Program::Program(std::shared_ptr<Context> context, const Graph &graph, const Target &target,
                 const Chooser &choose)
    : context_(std::move(context)), graph_(graph), lowered_(lower(graph, target)),
      arrangement_(arrange(lowered_)), weights_(sharedWeights()),
      otherConstants_(upload(arrangement_.otherConstants)), kernelNames_(graph.size(), "in place")
{
    std::vector<Choice> choices;
    for (const size_t number : choose(*this)) {
        const Step &step = steps()[choices.size()];
        const Method &method = step.methods.at(number);
        choices.push_back({&step, &method});
        if (!method.name.empty())
            kernelNames_[step.node] = method.name;
        else if (const Kernel *kernel = findKernel(graph[step.node]))
            kernelNames_[step.node] = kernel->name;
    }
    dispatches_ = compile(*context_, schedule(), choices, Purpose::Run);
    context_->pipelines().save();
}

std::shared_ptr<const Buffer> Program::sharedWeights() const
{
    Packing all{"vulkan", {}, {reinterpret_cast<intptr_t>(context_.get())}};
    for (const size_t block : arrangement_.weights.blocks) {
        const Packing own = schedule().blocks()[block].weights.value_or(Packing());
        all.sources.insert(all.sources.end(), own.sources.begin(), own.sources.end());
        all.numbers.insert(all.numbers.end(), {int64_t(arrangement_.offsets[block]),
                                               std::ssize(own.sources), std::ssize(own.numbers)});
        all.numbers.insert(all.numbers.end(), own.numbers.begin(), own.numbers.end());
    }
    return weightStoreOf(graph_)->get<Buffer>(all, [this] { return upload(arrangement_.weights); });
}

std::shared_ptr<const Buffer> Program::upload(const Arrangement::Constants &constants) const
{
    if (constants.blocks.empty())
        return nullptr;
    auto buffer = std::make_shared<const Buffer>(context_, constants.size);
    std::vector<std::byte> gathered;
    size_t start = 0;
    for (const size_t block : constants.blocks) {
        throwIfInterrupted();
        const Tensor contents = schedule().blocks()[block].contents();
        const size_t offset = arrangement_.offsets[block];
        if (offset + contents.byteSize() - start > kUploadBytes) {
            buffer->write(start, gathered);
            gathered.clear();
            start = offset;
        }
        gathered.resize(offset - start);
        gathered.insert(gathered.end(), contents.bytes(), contents.bytes() + contents.byteSize());
    }
    buffer->write(start, gathered);
    return buffer;
}

std::string_view Program::kernelName(NodeId node) const
{
    return kernelNames_[node];
}

std::unique_ptr<Executable> Program::instantiate(int /*threads*/) const
{
    return std::make_unique<Instance>(*this);
}

Range Program::rangeOf(const View &dense, const Buffer &arena) const
{
    const size_t size = sizeOf(lowered_.schedule.blocks()[dense.block].element);
    return arena.range(arrangement_.offsets[dense.block] + dense.offset * size,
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

void Program::record(size_t step, const Dispatch &dispatch, const Buffer &arena,
                     Commands &commands) const
{
    std::vector<Range> bindings;
    std::vector<uint32_t> parameters;
    for (const std::optional<View> &operand : steps()[step].operands) {
        if (!operand) {
            bindings.push_back(bindings.back());
            parameters.push_back(0);
            continue;
        }
        const Block &block = lowered_.schedule.blocks()[operand->block];
        const Buffer &buffer = block.weights    ? *weights_
                               : block.contents ? *otherConstants_
                                                : arena;
        bindings.push_back(buffer.range(arrangement_.offsets[operand->block], block.byteSize()));
        parameters.push_back(uint32_t(operand->offset));
    }
    parameters.resize(kBindings);
    parameters.insert(parameters.end(), dispatch.lengths.begin(), dispatch.lengths.end());
    commands.dispatch(dispatch.pipeline, bindings, parameters,
                      divideUp(dispatch.method->invocations, dispatch.method->groupSize));
}

} // namespace onnxinfer::gpu
