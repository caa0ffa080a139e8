#include "accelerators/gpu/kernels/bytes.h"

#include "accelerators/gpu/shaders.h"

namespace onnxinfer::gpu {
namespace {

/// The constants of bytes.comp.
template <typename Operation>
Method bytesMethod(Operation operation, ops::Coding left = {}, ops::Coding right = {},
                   const std::optional<ops::Rounding> &rounding = std::nullopt)
{
    return {shaders::kBytes,
            ShaderConstants().add(operation, float(left.zero), left.scale, float(right.zero),
                                  right.scale, rounding ? stepsOf(*rounding) : ops::Unary(),
                                  rounding ? float(rounding->zero) : 0.0f)};
}

View lowerToBytes(const ops::ToBytes &op, const Site &site)
{
    View result = site.destination();
    addRounding(site.schedule, site.input(0), op.rounding, result);
    return result;
}

View lowerLookup(const ops::Lookup &op, const Site &site)
{
    View result = site.destination();
    if (const auto coding = op.coding())
        addDecoding(site.schedule, site.input(0), *coding, result);
    else
        addLookup(site.schedule, site.input(0), op.table, result);
    return result;
}

View lowerByteBinary(const ops::ByteBinary &op, const Site &site)
{
    View result = site.destination();
    site.schedule.addElementwise(bytesMethod(op.kind, op.left, op.right, op.rounding),
                                 {site.input(0), site.input(1)}, result);
    return result;
}

} // namespace

ops::Unary stepsOf(const ops::Rounding &rounding)
{
    return {ops::Unary::Kind::Quantise, float(rounding.lowest - rounding.zero),
            float(rounding.highest - rounding.zero), rounding.step};
}

void addLookup(Schedule &schedule, const View &bytes, const Tensor &table, const View &result)
{
    // The shader finds the entries itself, so to the step the table is its first.
    const View first = schedule.constant(table.as(DataType::Float32))
                           .sliced(0, 0, 1)
                           .transposed(Axes(result.rank(), -1));
    schedule.addElementwise(bytesMethod(Mapping::LookUp), {bytes, first}, result);
}

void addDecoding(Schedule &schedule, const View &bytes, ops::Coding coding, const View &result)
{
    schedule.addElementwise(bytesMethod(Mapping::Copy, coding), {bytes}, result);
}

void addRounding(Schedule &schedule, const View &numbers, const ops::Rounding &rounding,
                 const View &result)
{
    schedule.addElementwise(bytesMethod(Mapping::Copy, {}, {}, rounding), {numbers}, result);
}

void addSum(Schedule &schedule, const View &numbers, const View &bytes, ops::Coding coding,
            const std::optional<ops::Rounding> &rounding, const View &result)
{
    schedule.addElementwise(bytesMethod(ops::Binary::Kind::Add, {}, coding, rounding),
                            {numbers, bytes}, result);
}

KernelTable byteKernels()
{
    return {
        kernelFor("bytes", lowerToBytes),
        kernelFor("bytes", lowerLookup),
        kernelFor("bytes", lowerByteBinary),
    };
}

} // namespace onnxinfer::gpu
