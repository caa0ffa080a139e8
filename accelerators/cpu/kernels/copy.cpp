// Reshape, Transpose, Slice, Broadcast, Concat and Pad, as strided copies of any element type.
#include "accelerators/cpu/strided_loop.h"
#include "accelerators/cpu/transpose.h"
#include "engine/ops/element_types.h"
#include "engine/ops/movement.h"

#include <cstring>

namespace onnxinfer::cpu {
namespace {

using Block = StridedLoop<2>::Block;

/// A loop of a known short length unrolls; a picture's three channels are the usual case.
template <int64_t Columns, typename T>
void copyNarrow(const T *from, Block source, T *to, Block target, int64_t rows)
{
    for (int64_t row = 0; row < rows; ++row, from += source.pitch, to += target.pitch) {
        for (int64_t column = 0; column < Columns; ++column)
            to[column * target.step] = from[column * source.step];
    }
}

template <typename T>
void copyBlock(const T *from, Block source, T *to, Block target, Extent extent)
{
    const bool suitsVectors = extent.columns > 4 || (extent.columns == 3 && target.pitch == 3);
    if (sizeof(T) == sizeof(float) && source.pitch == 1 && source.step != 1 && target.step == 1 &&
        suitsVectors) {
        return transpose({reinterpret_cast<const float *>(from), source.step},
                         {reinterpret_cast<float *>(to), target.pitch},
                         {extent.columns, extent.rows});
    }
    switch (extent.columns) {
    case 1: return copyNarrow<1>(from, source, to, target, extent.rows);
    case 2: return copyNarrow<2>(from, source, to, target, extent.rows);
    case 3: return copyNarrow<3>(from, source, to, target, extent.rows);
    case 4: return copyNarrow<4>(from, source, to, target, extent.rows);
    default: break;
    }
    if (source.step == 1 && target.step == 1) {
        for (int64_t row = 0; row < extent.rows; ++row)
            std::memcpy(to + row * target.pitch, from + row * source.pitch,
                        extent.columns * sizeof(T));
        return;
    }
    // In strips, so that a transposition uses all of each cache line that it touches.
    constexpr int64_t strip = 16;
    int64_t column = 0;
    for (; column + strip <= extent.columns; column += strip)
        copyNarrow<strip>(from + column * source.step, source, to + column * target.step, target,
                          extent.rows);
    for (; column < extent.columns; ++column)
        copyNarrow<1>(from + column * source.step, source, to + column * target.step, target,
                      extent.rows);
}

class CopyKernel final : public Kernel {
public:
    explicit CopyKernel(const KernelRequest &request) : element_(request.output.type.element)
    {
        const Node &node = request.node;
        const Shape &shape = node.type.shape;
        const Operand &first = request.inputs[0];
        ops::StridedView target{0, request.output.strides()};
        const auto addView = [&](const auto *op) {
            if (op)
                add(0, shape, op->view(first.type.shape, first.strides()), target);
        };
        addView(node.as<ops::Transpose>());
        addView(node.as<ops::Slice>());
        addView(node.as<ops::Broadcast>());

        if (node.as<ops::Reshape>()) {
            add(0, shape, target, target);
        } else if (const auto *pad = node.as<ops::Pad>()) {
            add(1, shape, {0, Strides(shape.size())}, target);
            target.offset = offsetOf(pad->before, target.strides);
            add(0, first.type.shape, {0, first.strides()}, target);
        } else if (const auto *concat = node.as<ops::Concat>()) {
            for (size_t i = 0; i < request.inputs.size(); ++i) {
                const Operand &part = request.inputs[i];
                add(i, part.type.shape, {0, part.strides()}, target);
                target.offset += part.type.shape[concat->axis] * target.strides[concat->axis];
            }
        }
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::Reshape>() || node.as<ops::Transpose>() || node.as<ops::Slice>() ||
               node.as<ops::Broadcast>() || node.as<ops::Concat>() || node.as<ops::Pad>();
    }

    void run(const Addresses &at, Team &team) override
    {
        ops::visitSize(element_, [&]<typename T>(T) {
            for (const Copy &copy : copies_) {
                const T *from =
                    reinterpret_cast<const T *>(at.inputs[copy.input]) + copy.sourceOffset;
                T *to = reinterpret_cast<T *>(at.output) + copy.targetOffset;
                // A part of a concatenation may have been computed in its place.
                if (from == to)
                    continue;
                copy.loop.run(team, [&](const auto &blocks, Extent extent) {
                    copyBlock(from + blocks[0].offset, blocks[0], to + blocks[1].offset, blocks[1],
                              extent);
                });
            }
        });
    }

private:
    struct Copy {
        size_t input;
        int64_t sourceOffset;
        int64_t targetOffset;
        StridedLoop<2> loop;
    };

    void add(size_t input, const Shape &shape, const ops::StridedView &source,
             const ops::StridedView &target)
    {
        if (elementCount(shape) > 0)
            copies_.push_back(
                {input, source.offset, target.offset, {shape, {source.strides, target.strides}}});
    }

    DataType element_;
    std::vector<Copy> copies_;
};

} // namespace

extern const KernelDefinition kCopyKernel{"copy", CopyKernel::takes, createKernel<CopyKernel>};

} // namespace onnxinfer::cpu
