#include "tests/engine/harness.h"

#include "accelerators/cpu/cpu.h"
#include "engine/base/error.h"
#include "engine/passes/passes.h"
#include "engine/runtime/thread_pool.h"

#include <cmath>
#include <cstring>

namespace onnxinfer::test {
namespace {

/// A tensor in the middle of bytes that read as NaN, as it does itself at first.
class GuardedTensor {
public:
    explicit GuardedTensor(const TensorType &type)
        : memory_(allocateBytes(type.byteSize() + 2 * kGuardBytes)),
          tensor_(type, memory_.get() + kGuardBytes)
    {
        std::fill_n(memory_.get(), type.byteSize() + 2 * kGuardBytes, kFiller);
    }

    const Tensor &tensor() const { return tensor_; }

    bool isIntact() const
    {
        const auto untouched = [](const std::byte *guard) {
            return std::count(guard, guard + kGuardBytes, kFiller) == kGuardBytes;
        };
        return untouched(memory_.get()) && untouched(tensor_.bytes() + tensor_.byteSize());
    }

private:
    static constexpr int64_t kGuardBytes = 256;
    static constexpr std::byte kFiller{0xff};

    std::shared_ptr<std::byte> memory_;
    Tensor tensor_;
};

void copyBytes(const Tensor &from, const Tensor &to)
{
    std::memcpy(to.bytes(), from.bytes(), from.byteSize());
}

bool sameBytes(const Tensor &left, const Tensor &right)
{
    return std::memcmp(left.bytes(), right.bytes(), left.byteSize()) == 0;
}

struct ReferencePartition final : CompiledPartition, Executable {
    explicit ReferencePartition(const Graph &partition) : graph(partition) {}

    std::string_view kernelName(NodeId /*node*/) const override { return "reference"; }

    std::unique_ptr<Executable> instantiate(int /*threads*/) const override
    {
        return std::make_unique<ReferencePartition>(graph);
    }

    void run(TensorList inputs, TensorList outputs, const RunContext & /*context*/) override
    {
        const Tensors results = evaluate(graph, inputs);
        for (size_t i = 0; i < outputs.size(); ++i)
            copyBytes(results[i], outputs[i]);
    }

    const Graph &graph;
};

class PickyAccelerator final : public Accelerator {
public:
    explicit PickyAccelerator(std::function<bool(const Node &)> takes) : takes_(std::move(takes)) {}

    std::string_view device() const override { return "picky"; }

    std::optional<std::string> refusal(const Graph & /*graph*/, const Node &node) const override
    {
        if (takes_(node))
            return std::nullopt;
        return fmt::format("it dislikes {}", node.op.name());
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        for (const Node &node : partition.nodes) {
            if (node.isComputed() && !takes_(node))
                throw std::logic_error("an accelerator was given a node that it refused");
        }
        return std::make_unique<ReferencePartition>(partition);
    }

private:
    std::function<bool(const Node &)> takes_;
};

/// Not the process's pool, which has one thread on a machine of one core.
std::shared_ptr<ThreadPool> poolOfTwo()
{
    static const auto pool = std::make_shared<ThreadPool>(2);
    return pool;
}

Tensors inLayout(Tensors tensors, Layout layout)
{
    for (Tensor &tensor : tensors) {
        if (layout == Layout::Model || tensor.rank() != 4)
            continue;
        const int64_t channels = tensor.shape()[1];
        const int64_t pixels = tensor.shape()[2] * tensor.shape()[3];
        const Tensor moved(tensor.type());
        float *next = moved.values<float>().data();
        const float *image = tensor.values<float>().data();
        for (int64_t n = 0; n < tensor.shape()[0]; ++n, image += channels * pixels) {
            for (int64_t pixel = 0; pixel < pixels; ++pixel) {
                for (int64_t channel = 0; channel < channels; ++channel)
                    *next++ = image[channel * pixels + pixel];
            }
        }
        tensor = moved;
    }
    return tensors;
}

bool isClose(double got, double expected, Tolerance tolerance)
{
    if (!std::isfinite(expected))
        return got == expected || (std::isnan(got) && std::isnan(expected));
    return std::abs(got - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

std::string differenceOf(const Tensor &got, const Tensor &expected, Tolerance tolerance)
{
    if (got.type() != expected.type())
        return fmt::format("is {}, not {}", toString(got.type()), toString(expected.type()));
    if (sameBytes(got, expected))
        return {};
    const bool exact = !isFloat(got.element());
    const auto gotValues = got.toVector<double>();
    const auto expectedValues = expected.toVector<double>();
    for (size_t i = 0; i < gotValues.size(); ++i) {
        if (!isClose(gotValues[i], expectedValues[i], exact ? Tolerance{} : tolerance))
            return fmt::format("{} has {} at {}, not {}", toString(got.type()), gotValues[i], i,
                               expectedValues[i]);
    }
    return exact ? "differs in its lowest bits" : "";
}

Tensors runBetweenGuards(TensorList inputs, TypeList outputTypes,
                         const std::function<bool(TensorList, TensorList)> &run)
{
    std::vector<GuardedTensor> guarded;
    Tensors guardedInputs;
    for (const Tensor &input : inputs)
        copyBytes(input, guardedInputs.emplace_back(guarded.emplace_back(input.type()).tensor()));
    Tensors guardedOutputs;
    for (const TensorType &type : outputTypes)
        guardedOutputs.push_back(guarded.emplace_back(type).tensor());

    if (!run(guardedInputs, guardedOutputs))
        throw std::logic_error("the run stopped early");
    if (!std::ranges::all_of(guarded, &GuardedTensor::isIntact))
        throw std::logic_error("the run wrote outside a tensor");
    if (!std::ranges::equal(inputs, guardedInputs, sameBytes))
        throw std::logic_error("the run changed an input");

    Tensors outputs;
    for (const Tensor &output : guardedOutputs)
        copyBytes(output, outputs.emplace_back(output.type()));
    return outputs;
}

std::shared_ptr<const OnnxModel> borrowed(const OnnxModel &model)
{
    return {std::shared_ptr<void>(), &model};
}

} // namespace

int64_t Random::between(int64_t lowest, int64_t highest)
{
    // SplitMix64.
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return lowest + static_cast<int64_t>((bits ^ bits >> 31) % (highest - lowest + 1));
}

Tensor Random::tensor(Shape shape, float lowest, float highest)
{
    constexpr int64_t steps = 1 << 20;
    Tensor result(floats(std::move(shape)));
    for (float &value : result.values<float>())
        value = lowest + (highest - lowest) * static_cast<float>(between(0, steps - 1)) / steps;
    return result;
}

TensorType floats(Shape shape)
{
    return {DataType::Float32, std::move(shape)};
}

Tensor scalar(float value)
{
    return Tensor::of<float>({}, {value});
}

Tensor list(const Shape &values)
{
    return Tensor::of<int64_t>({std::ssize(values)}, values);
}

std::shared_ptr<const OnnxModel> load(const ModelBuilder &builder, const Limits &limits)
{
    return std::make_shared<OnnxModel>("model.onnx", builder.serialise(), limits);
}

Graph optimised(const OnnxModel &model, Layout layout)
{
    return passes::optimise(model.toGraph(typesOf(model.inputs()), layout));
}

std::string operatorsOf(const OnnxModel &model)
{
    std::string names;
    for (const Graph graph = optimised(model, Layout::ChannelsLast);
         const Node &node : graph.nodes) {
        if (node.isComputed())
            names.append(names.empty() ? "" : " ").append(node.op.name());
    }
    return names;
}

Accelerators cpuOnly()
{
    return {cpu::createAccelerator()};
}

std::shared_ptr<const Accelerator> pickyAccelerator(std::function<bool(const Node &)> takes)
{
    return std::make_shared<PickyAccelerator>(std::move(takes));
}

Tensors evaluate(const Graph &graph, TensorList inputs)
{
    Tensors values(graph.nodes.size());
    const auto valuesOf = [&](const std::vector<NodeId> &ids) {
        Tensors tensors(ids.size());
        std::ranges::transform(ids, tensors.begin(), [&](NodeId id) { return values[id]; });
        return tensors;
    };
    for (size_t i = 0; i < inputs.size(); ++i)
        values[graph.inputs[i]] = inputs[i];
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].as<ops::Input>())
            continue;
        values[id] = Tensor(graph[id].type);
        graph[id].op.evaluate(valuesOf(graph[id].inputs), values[id]);
    }
    return valuesOf(graph.outputs);
}

Tensors runGuarded(Session &session, TensorList inputs)
{
    return runBetweenGuards(inputs, session.outputTypes(),
                            [&](TensorList in, TensorList out) { return session.run(in, out); });
}

Tensors runOn(const Accelerators &accelerators, const OnnxModel &model, TensorList inputs,
              const Observer &observer)
{
    Job job(borrowed(model), typesOf(inputs), Layout::Model, {accelerators, poolOfTwo(), 1});
    if (job.dependsOnData())
        return job.run(inputs, {}, observer).value_or(Tensors());
    return runBetweenGuards(inputs, job.outputTypes(), [&](TensorList in, TensorList out) {
        return job.runInto(in, out, {}, observer);
    });
}

Tensors runOnCpu(const OnnxModel &model, TensorList inputs)
{
    return runOn(cpuOnly(), model, inputs);
}

Tensors runOnReference(const OnnxModel &model, TensorList inputs)
{
    const Backend plain{{pickyAccelerator([](const Node &) { return true; })},
                        poolOfTwo(),
                        1,
                        [](Graph graph) { return graph; }};
    return Job(borrowed(model), typesOf(inputs), Layout::Model, plain)
        .run(inputs)
        .value_or(Tensors());
}

double largestIn(const Tensors &tensors)
{
    double largest = 1;
    for (const Tensor &tensor : tensors) {
        for (const double value : tensor.toVector<double>())
            largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    }
    return largest;
}

Tolerance roundingTolerance(const Tensors &expected)
{
    return {.relative = 1e-4, .absolute = 2e-5 * largestIn(expected)};
}

std::string difference(TensorList got, TensorList expected, Tolerance tolerance)
{
    if (got.size() != expected.size())
        return fmt::format("there are {} outputs, not {}", got.size(), expected.size());
    for (size_t i = 0; i < got.size(); ++i) {
        if (const std::string how = differenceOf(got[i], expected[i], tolerance); !how.empty())
            return fmt::format("output {} {}", i, how);
    }
    return {};
}

std::string differenceFromReference(const OnnxModel &model, const Accelerators &accelerators)
{
    struct Sample {
        Tensors inputs;
        Tensors outputs;
        Tolerance tolerance;
    };
    const Graph plain = model.toGraph(typesOf(model.inputs()), Layout::Model);
    Random random(0);
    std::vector<Sample> samples(2);
    for (Sample &sample : samples) {
        for (const TensorInfo &input : model.inputs())
            sample.inputs.push_back(random.tensor(input.type.shape, -4, 4));
        sample.outputs = evaluate(plain, sample.inputs);
        sample.tolerance = roundingTolerance(sample.outputs);
    }

    for (const Layout layout : {Layout::Model, Layout::ChannelsLast}) {
        Graph graph = optimised(model, layout);
        if (accelerators.size() == 1 && accelerators[0]->traits().takesTransformerSteps)
            graph = passes::fuseTransformerSteps(std::move(graph));
        const auto plan = std::make_shared<Plan>(std::move(graph), accelerators);
        for (const int threads : {1, 2}) {
            Session session(plan, poolOfTwo(), threads);
            for (const Sample &sample : samples) {
                const Tensors got = runGuarded(session, inLayout(sample.inputs, layout));
                const std::string how = difference(got, sample.outputs, sample.tolerance);
                if (!how.empty())
                    return fmt::format("channels {}, {} threads, run {}: {}",
                                       layout == Layout::Model ? "first" : "last", threads,
                                       &sample - samples.data() + 1, how);
            }
        }
    }
    return {};
}

int thinning(int usual)
{
    const char *value = std::getenv("ONNXINFER_TEST_ONE_IN");
    return value && *value ? std::stoi(value) : usual;
}

} // namespace onnxinfer::test
