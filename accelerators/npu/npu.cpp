#include "accelerators/npu/npu.h"

#include "accelerators/npu/onnx/floats.h"
#include "accelerators/npu/onnx/translation.h"
#include "accelerators/npu/session.h"
#include "engine/base/error.h"
#include "engine/onnx/writer.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/matmul.h"
#include "engine/runtime/comparison.h"

#include <set>

namespace onnxinfer::npu {
namespace {

/// The products that the CPU does while a call goes to the worker and back, and for each byte that
/// is copied.
constexpr double kProductsPerCall = 1e6;
constexpr double kProductsPerByte = 4;
/// As a Comparison measures. NPUs compute floats in 16 bits, and round 8 bits in ways of their
/// own, which a deep network magnifies.
constexpr double kFloatTolerance = 0.25;
constexpr double kQuantisedTolerance = 0.4;
/// Opening a provider compiles nothing, and cannot be interrupted.
constexpr Timeout kStartTimeout = std::chrono::seconds(30);
/// A worker that has lasted this long earns its successors all their restarts again.
constexpr std::chrono::hours kHealthyLife(1);
constexpr std::string_view kAdviceOnFloats =
    "\nThe model computes in floats, so a chip without float16 cannot run it. Quantise the "
    "original with 'onnxinfer quantize --provider {}', or on the emulator add "
    "soc_model=57,htp_arch=75 to provider-options";

class NpuAccelerator final : public Accelerator {
public:
    explicit NpuAccelerator(Request request)
        : settings_(std::make_shared<const Configuration>(std::move(request)))
    {
    }

    std::string_view device() const override { return settings_->profile.device; }
    std::string description() const override { return settings_->subject(); }
    Traits traits() const override
    {
        return {.takesQdq = true,
                // What is compiled beforehand has the input that the model declares.
                .takesQuantisedInput =
                    !settings_->profile.compilesOffline &&
                    settings_->profile.integers != Profile::Integers::SymmetricPairs,
                .mostPartitions = settings_->profile.mostPartitions};
    }

    std::optional<std::string> refusal(const Graph &graph, const Node &node) const override
    {
        const Verdict verdict = judge(graph, node, settings_->profile);
        tellOnce(verdict.caveat);
        if (!verdict.refusal && avoidsFloatsIn(graph) && needsFloats(graph, node))
            return forWantOfFloats("it computes in floats");
        return verdict.refusal;
    }

    std::optional<std::string> objection(const Graph &partition) const override
    {
        double gain = -kProductsPerCall;
        for (const Node &node : partition.nodes) {
            if (node.as<ops::Conv>() || node.as<ops::IntegerConv>() || node.as<ops::MatMul>() ||
                node.as<ops::Attention>())
                gain += node.op.work(partition.typesOf(node.inputs), node.type);
        }
        for (const auto *edge : {&partition.inputs, &partition.outputs}) {
            for (const TensorType &type : partition.typesOf(*edge))
                gain -= kProductsPerByte * double(type.byteSize());
        }
        if (gain <= 0)
            return std::string(kTooLittleWork);
        // A value that is handed over as floats has lost its pair.
        if (avoidsFloatsIn(partition) && needsFloats(partition))
            return forWantOfFloats("its part of the model reads floats from an earlier part");
        return std::nullopt;
    }

    double tolerance(const Graph &partition) const override
    {
        const bool rounds = settings_->profile.quantisesItself || roundsToBytes(partition);
        return settings_->tolerance.value_or(rounds ? kQuantisedTolerance : kFloatTolerance);
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        try {
            return load(runtime(), partition);
        } catch (const Error &error) {
            throw DeviceFailure(fmt::format("{} cannot take it: {}", description(), error.what()));
        }
    }

    bool reaches(const DeviceBytes &place) const override
    {
        return dynamic_cast<const SharedBytes *>(&place) != nullptr;
    }

    Domain domain() const override { return sharedDomain(); }

    Runtime runtime() const
    {
        const std::scoped_lock lock(mutex_);
        if (runtime_.worker && runtime_.worker->isAlive())
            return runtime_;
        const auto now = std::chrono::steady_clock::now();
        if (now - std::exchange(lastStart_, now) > kHealthyLife)
            starts_ = std::min(starts_, 1);
        if (starts_++ > settings_->restarts)
            throw DeviceFailure(fmt::format("{} has failed after each of its {} restarts",
                                            description(), settings_->restarts));
        std::error_code ignored;
        create_directories(settings_->cacheFolder, ignored);
        auto worker = std::make_shared<Worker>(description(), settings_->environment);
        Json reply = worker->call({{"verb", "start"},
                                   {"version", ONNXINFER_VERSION},
                                   {"provider", settings_->provider},
                                   {"library", settings_->runtimeLibrary},
                                   {"options", settings_->options}},
                                  std::min(kStartTimeout, settings_->loadTimeout));
        tellOnce(printable(reply["caveat"]));
        return runtime_ = {std::move(worker), printable(reply["runtime"]),
                           reply["isPredecessor"] == true};
    }

private:
    std::unique_ptr<CompiledPartition> load(Runtime started, const Graph &partition) const
    {
        try {
            return std::make_unique<RemoteSession>(settings_, std::move(started), partition);
        } catch (const DeviceCrash &) {
            throw;
        } catch (const DeviceFailure &failure) {
            if (!settings_->profile.mayLackFloats || !needsFloats(partition))
                throw;
            throw DeviceFailure(failure.what() +
                                fmt::format(kAdviceOnFloats, settings_->profile.name));
        }
    }

    /// A model with no layer on integers has nothing to lose by trying the chip.
    bool avoidsFloatsIn(const Graph &graph) const
    {
        const auto given = settings_->options.find(std::string(settings_->profile.optionForFloats));
        const bool hasFloats = given != settings_->options.end() && given->second == "1";
        return settings_->profile.mayLackFloats && !hasFloats && hasLayerOnIntegers(graph);
    }

    std::string forWantOfFloats(std::string_view cause) const
    {
        return fmt::format("{}, and some chips have no float16; if yours has, add {}=1 to "
                           "provider-options",
                           cause, settings_->profile.optionForFloats);
    }

    void tellOnce(const std::string &caveat) const
    {
        if (caveat.empty() || !settings_->warn)
            return;
        if (const std::scoped_lock lock(toldMutex_); !told_.insert(caveat).second)
            return;
        settings_->warn(fmt::format("{} {}", description(), caveat));
    }

    std::shared_ptr<const Configuration> settings_;
    mutable std::mutex toldMutex_; // Guards told_. Taken last.
    mutable std::set<std::string> told_;
    mutable std::mutex mutex_; // Guards what follows.
    mutable Runtime runtime_;
    mutable int starts_ = 0;
    mutable std::chrono::steady_clock::time_point lastStart_;
};

} // namespace

std::shared_ptr<const Accelerator> createAccelerator(Request request)
{
    auto accelerator = std::make_shared<NpuAccelerator>(request);
    const std::string_view predecessor = profileFor(request.provider).predecessor;
    if (!accelerator->runtime().isPredecessor || predecessor.empty())
        return accelerator;
    accelerator.reset();
    request.provider = predecessor;
    return createAccelerator(std::move(request));
}

std::shared_ptr<const Accelerator> createPlanner(Request request)
{
    return std::make_shared<NpuAccelerator>(std::move(request));
}

std::string runtimeOf(const Accelerator &accelerator)
{
    const auto *own = dynamic_cast<const NpuAccelerator *>(&accelerator);
    const std::string stamped = own ? own->runtime().version : "";
    return stamped.substr(0, stamped.find(' '));
}

ExportedPartition exportPartition(const Graph &partition, std::string_view provider)
{
    const Profile &profile = profileFor(provider);
    importer::SourceModel model = translate(partition, profile).model;
    if (profile.compilesOffline)
        stateTypes(model);
    return {exportName(partition), importer::serialiseModel(model)};
}

} // namespace onnxinfer::npu
