#include "accelerators/gpu/tuning.h"

#include "accelerators/gpu/program.h"
#include "accelerators/gpu/vulkan/stopwatch.h"
#include "engine/base/cache.h"
#include "engine/base/interruption.h"

#include <fmt/format.h>

#include <deque>

namespace onnxinfer::gpu {
namespace {

using TuningClock = std::chrono::steady_clock;

/// The methods that are tried for each step.
constexpr size_t kHeats = 8;
/// Each heat runs between these many times, as the time allows.
constexpr int kFewestRuns = 2;
constexpr int kMostRuns = 9;

/// The whole program, with the same number of method for every step. Timed alone, a step would find
/// its weights and its code in caches that the other steps flush.
class Heat {
public:
    Heat(const Program &program, const Buffer &arena, size_t number)
        : stopwatch_(*program.context(), program.steps().size()), commands_(program.context())
    {
        std::vector<Choice> choices;
        for (const Step &step : program.steps())
            choices.push_back({&step, &step.methods[number < step.methods.size() ? number : 0]});
        dispatches_ =
            compile(*program.context(), program.schedule(), choices, Pipelines::Keeping::ForNow);
        commands_.begin();
        stopwatch_.record(commands_, program.order(), [&](size_t step) {
            program.record(step, dispatches_[step], arena, commands_);
        });
        commands_.end();
    }

    /// Of each step: the least, since other work and a slow clock only ever add.
    const std::vector<double> &milliseconds() const { return least_; }

    void run()
    {
        commands_.submit();
        commands_.wait(Interruptible::token());
        throwIfInterrupted();
        const std::vector<double> times = stopwatch_.milliseconds();
        least_.resize(times.size(), HUGE_VAL);
        std::ranges::transform(least_, times, least_.begin(), std::ranges::min);
    }

private:
    std::vector<Dispatch> dispatches_;
    std::vector<double> least_;
    Stopwatch stopwatch_;
    Commands commands_; // Last, since it waits.
};

size_t heatsFor(const Step &step)
{
    return std::min(step.methods.size(), kHeats);
}

/// Steps that are alike have one winner, and so go on sharing a pipeline.
std::string winnersOf(const Program &program, const std::deque<Heat> &heats)
{
    const std::vector<Step> &steps = program.steps();
    std::map<Specialisation, std::vector<size_t>> alike;
    for (size_t i = 0; i < steps.size(); ++i)
        alike[specialisationOf(program.schedule(), {&steps[i], steps[i].methods.data()})].push_back(
            i);

    std::string winners(steps.size(), 0);
    for (const auto &[specialisation, members] : alike) {
        const Step &step = steps[members[0]];
        std::vector<double> totals(std::min(heatsFor(step), heats.size()));
        for (size_t heat = 0; heat < totals.size(); ++heat) {
            for (const size_t member : members)
                totals[heat] += heats[heat].milliseconds()[member];
        }
        for (const size_t member : members)
            winners[member] = char(std::ranges::min_element(totals) - totals.begin());
    }
    return winners;
}

std::string trial(const Program &program, size_t count, TuningClock::time_point deadline)
{
    const Buffer arena(program.context(), program.arenaSize());
    std::deque<Heat> heats;
    while (heats.size() < count && (heats.empty() || TuningClock::now() < deadline))
        heats.emplace_back(program, arena, heats.size());
    // By turns, so that a GPU that is still speeding up favours none.
    for (int run = 0; run < kFewestRuns || (run < kMostRuns && TuningClock::now() < deadline);
         ++run)
        std::ranges::for_each(heats, &Heat::run);
    return winnersOf(program, heats);
}

/// It names all that the winners depend on.
std::filesystem::path winnersFile(const Program &program)
{
    std::string conditions = program.context()->hardware().identity();
    std::map<const uint32_t *, std::string> checksums;
    for (const Step &step : program.steps()) {
        for (const Method &method : std::span(step.methods).first(heatsFor(step))) {
            std::string &checksum = checksums[method.shader.data()];
            if (checksum.empty())
                checksum = checksumOf({reinterpret_cast<const char *>(method.shader.data()),
                                       method.shader.size_bytes()});
            conditions += fmt::format(
                " {} {}", checksum,
                fmt::join(specialisationOf(program.schedule(), {&step, &method}).constants, ","));
        }
        conditions += '\n';
    }
    return "vulkan-methods/" + checksumOf(conditions);
}

} // namespace

std::vector<size_t> Tuner::choose(const Program &program)
{
    const std::vector<Step> &steps = program.steps();
    size_t heats = 1;
    for (const Step &step : steps)
        heats = std::max(heats, heatsFor(step));
    if (heats == 1 || !Stopwatch::worksOn(*program.context()))
        return std::vector<size_t>(steps.size());

    const std::filesystem::path file = winnersFile(program);
    std::string winners = readCached(file).value_or("");
    if (!std::ranges::equal(
            winners, steps, std::less(), [](char number) { return size_t(number); }, heatsFor)) {
        winners.assign(steps.size(), 0);
        // The winners are kept for good, so a trial does not begin on a scrap of time.
        if (const std::chrono::milliseconds allowed(remaining_); 2 * allowed > allowance_) {
            const auto start = TuningClock::now();
            winners = trial(program, heats, start + allowed);
            remaining_ -=
                std::chrono::ceil<std::chrono::milliseconds>(TuningClock::now() - start).count();
            writeCached(file, winners);
        }
    }
    return {winners.begin(), winners.end()};
}

} // namespace onnxinfer::gpu
