#include "accelerators/gpu/dispatch.h"

#include "engine/base/device_bytes.h"
#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"

#include <utility>

namespace onnxinfer::gpu {
namespace {

void addAxes(ShaderConstants &constants, const std::vector<int64_t> &values, uint32_t missing)
{
    constants.words.insert(constants.words.end(), kShaderAxes - values.size(), missing);
    for (const int64_t value : values)
        constants.add(ShaderConstants::Length{value});
}

/// As lengthOf() in operands.glsl reads them. Those for which there is no room stay constants.
std::vector<uint32_t> takeLengths(ShaderConstants &constants)
{
    constexpr uint32_t kFirstParameter = 0x80000000;
    std::vector<uint32_t> lengths;
    for (const size_t place : constants.lengths) {
        const size_t number = kBindings + lengths.size();
        if (uint32_t &word = constants.words[place]; word > 1 && number < kParameters)
            lengths.push_back(std::exchange(word, kFirstParameter + number));
    }
    return lengths;
}

} // namespace

Specialised specialise(const Schedule &schedule, const Choice &choice)
{
    const auto &[step, method] = choice;
    ShaderConstants constants;
    constants.add(method->groupSize);
    addAxes(constants, step->shape, 1);
    for (size_t binding = 0; binding < kBindings; ++binding) {
        const auto view = binding < step->operands.size() ? step->operands[binding] : std::nullopt;
        constants.add(
            view ? uint32_t(schedule.blocks()[view->block].element) : 0,
            view && (binding == 0 ? schedule.isPackedForWriting(*view) : schedule.isPacked(*view)));
        addAxes(constants, view ? repeating(view->shape, view->strides) : Strides(), 0);
    }
    constants.add(schedule.target().packsToNearest, method->settings);
    auto lengths = method->pushesLengths ? takeLengths(constants) : std::vector<uint32_t>();
    return {{method->shader, std::move(constants.words), method->needsFullSubgroups},
            std::move(lengths)};
}

std::vector<Dispatch> compile(Context &context, const Schedule &schedule,
                              std::span<const Choice> choices, Purpose purpose)
{
    std::vector<Dispatch> dispatches(choices.size());
    std::map<Specialisation, std::vector<size_t>> alike;
    for (size_t i = 0; i < choices.size(); ++i) {
        Specialised own = specialise(schedule, choices[i]);
        dispatches[i] = {.method = choices[i].method, .lengths = std::move(own.lengths)};
        alike[std::move(own.specialisation)].push_back(i);
    }
    const std::vector<std::pair<Specialisation, std::vector<size_t>>> tasks(alike.begin(),
                                                                            alike.end());

    std::vector<std::exception_ptr> failures(tasks.size());
    const auto pool = ThreadPool::shared();
    Team(*pool, pool->size()).forEach(std::ssize(tasks), [&](int64_t task, int /*slot*/) {
        const auto &[specialisation, users] = tasks[task];
        try {
            const Pipeline pipeline = context.pipelines().get(specialisation, purpose);
            for (const size_t user : users)
                dispatches[user].pipeline = pipeline;
        } catch (const DeviceFailure &) {
            if (purpose == Purpose::Run)
                failures[task] = std::current_exception();
        } catch (...) {
            failures[task] = std::current_exception();
        }
    });
    for (const std::exception_ptr &failure : failures) {
        if (failure)
            std::rethrow_exception(failure);
    }
    throwIfInterrupted();
    return dispatches;
}

} // namespace onnxinfer::gpu
