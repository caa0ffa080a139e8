// Operators that rearrange elements. Most only give another view of them.
#include "accelerators/gpu/kernel.h"

namespace onnxinfer::gpu {
namespace {

View lowerReshape(const ops::Reshape & /*op*/, const Site &site)
{
    return site.schedule.reshaped(site.input(0), site.node.type.shape);
}

View lowerTranspose(const ops::Transpose &op, const Site &site)
{
    return site.input(0).transposed(op.permutation);
}

View lowerSlice(const ops::Slice &op, const Site &site)
{
    return site.input(0).sliced(op);
}

View lowerBroadcast(const ops::Broadcast &op, const Site &site)
{
    return site.input(0).broadcast(op.shape);
}

View lowerConcat(const ops::Concat &op, const Site &site)
{
    View result = site.destination();
    int64_t start = 0;
    for (const NodeId input : site.node.inputs) {
        const View &piece = site.values[input];
        if (const View place = result.sliced(op.axis, start, piece.shape[op.axis]); piece != place)
            site.schedule.copy(piece, place);
        start += piece.shape[op.axis];
    }
    return result;
}

View lowerPad(const ops::Pad &op, const Site &site)
{
    View result = site.destination();
    site.schedule.copy(site.input(1).transposed(Axes(result.rank(), -1)), result);
    View inside = result;
    for (int axis = 0; axis < result.rank(); ++axis)
        inside = inside.sliced(axis, op.before[axis], site.input(0).shape[axis]);
    site.schedule.copy(site.input(0), inside);
    return result;
}

} // namespace

KernelTable movementKernels()
{
    return {
        kernelFor("copy", lowerReshape), kernelFor("copy", lowerTranspose),
        kernelFor("copy", lowerSlice),   kernelFor("copy", lowerBroadcast),
        kernelFor("copy", lowerConcat),  kernelFor("copy", lowerPad),
    };
}

} // namespace onnxinfer::gpu
