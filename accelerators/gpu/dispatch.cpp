#include "accelerators/gpu/dispatch.h"

#include "engine/base/device_bytes.h"
#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer::gpu {
namespace {

void appendAxes(Constants &constants, const std::vector<int64_t> &values, uint32_t missing)
{
    constants.insert(constants.end(), kShaderAxes - values.size(), missing);
    constants.insert(constants.end(), values.begin(), values.end());
}

} // namespace

Specialisation specialisationOf(const Schedule &schedule, const Choice &choice)
{
    const auto &[step, method] = choice;
    Constants constants{uint32_t(method->groupSize)};
    appendAxes(constants, step->shape, 1);
    for (size_t binding = 0; binding < kBindings; ++binding) {
        const auto view = binding < step->operands.size() ? step->operands[binding] : std::nullopt;
        constants.push_back(view ? uint32_t(schedule.blocks()[view->block].element) : 0);
        constants.push_back(
            view && (binding == 0 ? schedule.isPackedForWriting(*view) : schedule.isPacked(*view)));
        appendAxes(constants, view ? repeating(view->shape, view->strides) : Strides(), 0);
    }
    constants.push_back(schedule.target().packsToNearest);
    constants.insert(constants.end(), method->settings.words.begin(), method->settings.words.end());
    return {method->shader, std::move(constants), method->needsFullSubgroups};
}

std::vector<Dispatch> compile(Context &context, const Schedule &schedule,
                              std::span<const Choice> choices, Purpose purpose)
{
    std::map<Specialisation, std::vector<size_t>> alike;
    for (size_t i = 0; i < choices.size(); ++i)
        alike[specialisationOf(schedule, choices[i])].push_back(i);
    const std::vector<std::pair<Specialisation, std::vector<size_t>>> tasks(alike.begin(),
                                                                            alike.end());

    std::vector<Dispatch> dispatches(choices.size());
    std::vector<std::exception_ptr> failures(tasks.size());
    const auto pool = ThreadPool::shared();
    Team(*pool, pool->size()).forEach(std::ssize(tasks), [&](int64_t task, int /*slot*/) {
        const auto &[specialisation, users] = tasks[task];
        try {
            const Pipeline pipeline = context.pipelines().get(specialisation, purpose);
            for (const size_t user : users)
                dispatches[user] = {choices[user].method, pipeline};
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
