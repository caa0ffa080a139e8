#include "accelerators/gpu/tuning.h"

#include "accelerators/gpu/program.h"
#include "accelerators/gpu/vulkan/stopwatch.h"
#include "engine/base/cache.h"
#include "engine/base/interruptible_mutex.h"
#include "engine/base/noise.h"
#include "engine/runtime/comparison.h"

#include <fmt/format.h>

#include <list>

namespace onnxinfer::gpu {
namespace {

using TuningClock = std::chrono::steady_clock;

/// Of each step.
constexpr size_t kMethodsTried = 12;
/// Each round is timed between these many times, as the allowance permits.
constexpr int kFewestRuns = 3;
constexpr int kMostRuns = 9;
/// An H100 takes up to this long to reach its full clock, at which other methods may win.
constexpr std::chrono::milliseconds kLongestWarmUp(500);
/// Well above what another order of sums comes to, also in float16.
constexpr double kMostDisagreement = 0.02;

std::span<const Method> methodsTried(const Step &step)
{
    return std::span(step.methods).first(std::min(step.methods.size(), kMethodsTried));
}

/// What the cache holds: a byte for `tried`, and one for each winner.
struct Standings {
    /// How many of each step's methods have been compared.
    size_t tried = 1;
    std::vector<size_t> winners;

    static Standings read(const std::filesystem::path &file, std::span<const Step> steps)
    {
        const std::string bytes = readCached(file).value_or("");
        const std::vector<uint8_t> numbers(bytes.begin(), bytes.end());
        bool fits = numbers.size() == steps.size() + 1 && numbers[0] > 0;
        for (size_t i = 0; fits && i < steps.size(); ++i)
            fits = numbers[i + 1] < methodsTried(steps[i]).size();
        return fits ? Standings{numbers[0], {numbers.begin() + 1, numbers.end()}}
                    : Standings{1, std::vector<size_t>(steps.size())};
    }

    void write(const std::filesystem::path &file) const
    {
        writeCached(file, char(tried) + std::string(winners.begin(), winners.end()));
    }
};

/// The whole program, with one method for each step. Timed alone, a step would find its weights and
/// its code in caches that the other steps flush.
class Round {
public:
    Round(const Program &program, const Buffer &arena, std::vector<Dispatch> dispatches)
        : program_(program), arena_(arena), dispatches_(std::move(dispatches)),
          shares_(dispatches_.size()), stopwatch_(*program.context(), dispatches_.size()),
          commands_(program.context())
    {
        commands_.begin();
        stopwatch_.record(commands_, program.order(), [&](size_t step) {
            program.record(step, dispatches_[step], arena, commands_);
        });
        commands_.end();
    }

    const Dispatch &dispatch(size_t step) const { return dispatches_[step]; }
    /// The median, since other work and a change of clock spoil few turns.
    double share(size_t step) const { return shares_[step][(shares_[step].size() - 1) / 2]; }

    /// Each step's milliseconds.
    const std::vector<double> &time()
    {
        run();
        return latest_ = stopwatch_.milliseconds();
    }

    void noteSharesOf(std::span<const double> totals)
    {
        for (size_t step = 0; step < totals.size(); ++step) {
            const double share = totals[step] > 0 ? latest_[step] / totals[step] : 0;
            shares_[step].insert(std::ranges::lower_bound(shares_[step], share), share);
        }
    }

    std::vector<Tensor> outputsOnNoise()
    {
        const Graph &graph = program_.graph();
        // So that no earlier round's results stand in for those that this one fails to write.
        runOnce(program_.context(), arena_.queue(),
                [&](Commands &commands) { commands.clear(arena_.whole()); });
        for (size_t i = 0; i < graph.inputs.size(); ++i) {
            const Tensor input = noise(graph[graph.inputs[i]].type);
            arena_.write(program_.input(i, arena_).offset, {input.bytes(), input.byteSize()});
        }
        run();
        std::vector<Tensor> outputs;
        for (size_t i = 0; i < graph.outputs.size(); ++i) {
            const Tensor &output = outputs.emplace_back(graph[graph.outputs[i]].type);
            arena_.read(program_.output(i, arena_).offset, {output.bytes(), output.byteSize()});
        }
        return outputs;
    }

private:
    void run()
    {
        commands_.submit(arena_.queue());
        commands_.wait(Interruptible::token());
        throwIfInterrupted();
    }

    const Program &program_;
    const Buffer &arena_;
    std::vector<Dispatch> dispatches_;
    std::vector<std::vector<double>> shares_; // By step, and then rising.
    std::vector<double> latest_;
    Stopwatch stopwatch_;
    Commands commands_; // Last, since it waits.
};

/// Sets the winners so far against methods that have not been tried.
class Trial {
public:
    Trial(const Program &program, std::span<const size_t> winners)
        : program_(program), steps_(program.steps()), arena_(program.context(), program.arenaSize())
    {
        std::vector<Choice> choices;
        choices.reserve(steps_.size());
        for (size_t i = 0; i < steps_.size(); ++i)
            choices.push_back({&steps_[i], &steps_[i].methods[winners[i]]});
        rounds_.emplace_back(
            program, arena_,
            compile(*program.context(), program.schedule(), choices, Purpose::Run));
        expected_ = rounds_.front().outputsOnNoise();
    }

    /// A driver may refuse a demanding shader, or get it wrong. That costs only the method.
    void enter(size_t method)
    {
        std::vector<Choice> choices;
        choices.reserve(steps_.size());
        for (size_t i = 0; i < steps_.size(); ++i)
            choices.push_back({&steps_[i], method < steps_[i].methods.size()
                                               ? &steps_[i].methods[method]
                                               : rounds_.front().dispatch(i).method});
        std::vector<Dispatch> dispatches =
            compile(*program_.context(), program_.schedule(), choices, Purpose::Trial);
        for (size_t i = 0; i < steps_.size(); ++i) {
            if (!dispatches[i].pipeline)
                dispatches[i] = rounds_.front().dispatch(i);
        }
        if (!agree(rounds_.emplace_back(program_, arena_, std::move(dispatches)).outputsOnNoise()))
            rounds_.pop_back();
    }

    void time(TuningClock::duration warmUp, TuningClock::time_point deadline)
    {
        // Models that load together would spoil each other's times.
        static InterruptibleMutex timing;
        const std::scoped_lock lock(timing);
        for (const auto warm = TuningClock::now() + warmUp; TuningClock::now() < warm;)
            rounds_.front().time();
        // The clock may still change, and threefold. So the rounds take turns, and a time counts
        // only beside the others of its turn.
        for (int run = 0; run < (TuningClock::now() < deadline ? kMostRuns : kFewestRuns); ++run) {
            std::vector<double> totals(steps_.size());
            for (Round &round : rounds_)
                std::ranges::transform(totals, round.time(), totals.begin(), std::plus());
            for (Round &round : rounds_)
                round.noteSharesOf(totals);
        }
    }

    /// Steps of one kind have one winner, and so go on sharing a pipeline.
    std::vector<size_t> winners(std::span<const std::string> kinds) const
    {
        std::map<std::string_view, std::pair<double, size_t>> fastest;
        for (const Round &round : rounds_) {
            std::map<std::string_view, std::pair<double, size_t>> totals;
            for (size_t i = 0; i < steps_.size(); ++i) {
                auto &[share, method] = totals[kinds[i]];
                share += round.share(i);
                method = round.dispatch(i).method - steps_[i].methods.data();
            }
            for (const auto &[kind, total] : totals) {
                auto &best = fastest.try_emplace(kind, total).first->second;
                best = std::min(best, total);
            }
        }
        std::vector<size_t> methods(steps_.size());
        std::ranges::transform(kinds, methods.begin(),
                               [&](const std::string &kind) { return fastest[kind].second; });
        return methods;
    }

private:
    bool agree(std::span<const Tensor> outputs) const
    {
        return Comparison(program_.graph()).worst(outputs, expected_).error <= kMostDisagreement;
    }

    const Program &program_;
    std::span<const Step> steps_;
    Buffer arena_;
    std::list<Round> rounds_;
    std::vector<Tensor> expected_;
};

/// For each step, a text with all that its methods' pipelines are made of.
std::vector<std::string> kindsOfSteps(const Program &program)
{
    std::map<const uint32_t *, std::string> checksums;
    std::vector<std::string> kinds;
    for (const Step &step : program.steps()) {
        std::string &kind = kinds.emplace_back();
        for (const Method &method : methodsTried(step)) {
            std::string &checksum = checksums[method.shader.data()];
            if (checksum.empty())
                checksum = checksumOf({reinterpret_cast<const char *>(method.shader.data()),
                                       method.shader.size_bytes()});
            const Constants constants =
                specialise(program.schedule(), {&step, &method}).specialisation.constants;
            kind += fmt::format("{} {};", checksum, fmt::join(constants, ","));
        }
    }
    return kinds;
}

} // namespace

std::vector<size_t> Tuner::choose(const Program &program)
{
    const std::vector<Step> &steps = program.steps();
    size_t toTry = 1;
    for (const Step &step : steps)
        toTry = std::max(toTry, methodsTried(step).size());
    if (toTry == 1 || !Stopwatch::worksOn(*program.context()))
        return std::vector<size_t>(steps.size());

    const std::vector<std::string> kinds = kindsOfSteps(program);
    const std::filesystem::path file =
        "vulkan-methods/" +
        checksumOf(fmt::format("{}\n{}", program.context()->hardware().identity(),
                               fmt::join(kinds, "\n")));
    Standings standings = Standings::read(file, steps);
    const std::chrono::milliseconds allowed(remainingMs_);
    if (standings.tried >= toTry || allowed.count() <= 0)
        return standings.winners;

    Trial trial(program, standings.winners);
    // What the program would have compiled anyway does not count.
    const auto start = TuningClock::now();
    do
        trial.enter(standings.tried++);
    while (standings.tried < toTry && TuningClock::now() < start + allowed);
    // The GPU has idled while the driver compiled.
    trial.time(std::min<TuningClock::duration>((TuningClock::now() - start) / 8, kLongestWarmUp),
               start + allowed);
    standings.winners = trial.winners(kinds);
    standings.write(file);
    remainingMs_ -=
        std::chrono::ceil<std::chrono::milliseconds>(TuningClock::now() - start).count();
    return standings.winners;
}

} // namespace onnxinfer::gpu
