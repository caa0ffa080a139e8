#include "accelerators/npu/remote_run.h"

#include "engine/onnx/tensor_proto.h"

namespace onnxinfer::npu {
namespace {

/// Written over both ends of an output before a run. As float32 it is two NaNs that no arithmetic
/// gives, and as booleans it is invalid.
constexpr std::array<uint8_t, 8> kUnwritten{0x5b, 0xe1, 0xad, 0xff, 0xc7, 0x3d, 0x9e, 0x7f};
/// Fewer bytes might be a real result.
constexpr size_t kShortestMark = 4;

std::span<std::byte> bytesAt(const SharedBytes &place, size_t size)
{
    return place.memory->bytes().subspan(place.offset, size);
}

std::array<std::span<std::byte>, 2> endsOf(std::span<std::byte> output)
{
    // The two must not overlap.
    const size_t size = std::min(output.size(), kUnwritten.size());
    return {output.first(size),
            output.size() >= 2 * size ? output.last(size) : std::span<std::byte>()};
}

std::span<const std::byte> markFor(std::span<const std::byte> end)
{
    return std::as_bytes(std::span(kUnwritten)).first(end.size());
}

bool isUnwritten(std::span<const std::byte> end)
{
    return end.size() >= kShortestMark && std::ranges::equal(end, markFor(end));
}

} // namespace

RemoteRun::Staging::Staging(std::span<const TensorInfo> tensors)
{
    size_t size = 0;
    for (const TensorInfo &tensor : tensors) {
        places.emplace_back(nullptr, size);
        size += (tensor.type.byteSize() / kTensorAlignment + 1) * kTensorAlignment;
    }
    const auto memory = std::make_shared<const SharedMemory>(size);
    for (SharedBytes &place : places)
        place.memory = memory;
}

RemoteRun::RemoteRun(const RemoteSession &session)
    : session_(session), inputs_(session.inputs()), outputs_(session.outputs())
{
}

Json RemoteRun::describe(const TensorInfo &tensor, const SharedBytes &place, bool writable) const
{
    return {
        {"name", tensor.name},        {"type", importer::onnxCodeOf(tensor.type.element)},
        {"shape", tensor.type.shape}, {"memory", session_.worker().share(place.memory, writable)},
        {"offset", place.offset},     {"size", tensor.type.byteSize()}};
}

void RemoteRun::run(TensorList inputs, TensorList outputs, const RunContext &context)
{
    const auto start = std::chrono::steady_clock::now();
    Json given = Json::array();
    for (size_t i = 0; i < inputs.size(); ++i) {
        const auto *shared = static_cast<const SharedBytes *>(inputs[i].deviceBytes().get());
        if (!shared)
            std::copy_n(inputs[i].bytes(), inputs[i].byteSize(),
                        bytesAt(inputs_.places[i], inputs[i].byteSize()).begin());
        given.push_back(
            describe(session_.inputs()[i], shared ? *shared : inputs_.places[i], false));
    }
    Json wanted = Json::array();
    for (size_t i = 0; i < outputs.size(); ++i) {
        wanted.push_back(describe(session_.outputs()[i], outputs_.places[i], true));
        for (const auto end : endsOf(bytesAt(outputs_.places[i], outputs[i].byteSize())))
            std::ranges::copy(markFor(end), end.begin());
    }

    session_.run(std::move(given), std::move(wanted));

    // Judged in our own copy, which the worker cannot change.
    for (size_t i = 0; i < outputs.size(); ++i) {
        const std::span<std::byte> result(outputs[i].bytes(), outputs[i].byteSize());
        outputs_.places[i].read(result);
        if (std::ranges::any_of(endsOf(result), isUnwritten))
            session_.worker().condemn("reported success without writing its results");
        if (outputs[i].element() == DataType::Bool)
            std::ranges::replace_if(
                result, [](std::byte x) { return x != std::byte{}; }, std::byte{1});
    }
    if (context.profiler) {
        const std::chrono::duration<double, std::milli> taken =
            std::chrono::steady_clock::now() - start;
        const Graph &graph = session_.graph();
        context.profiler(graph.nodes.back(), "partition", taken.count());
    }
}

} // namespace onnxinfer::npu
