// Gathering and scattering elements of any type.
#include "accelerators/cpu/kernel.h"
#include "engine/ops/element_types.h"
#include "engine/ops/movement.h"
#include "engine/ops/selection.h"

#include <cstring>

namespace onnxinfer::cpu {
namespace {

/// How indices pair the rows of [outer, count, inner] with those of [outer, length, inner].
class IndexedRows {
public:
    explicit IndexedRows(const KernelRequest &request)
        : name_(describe(request.node)), element_(request.node.type.element),
          indexCount_(request.inputs[1].type.count())
    {
        const auto *gather = request.node.as<ops::Gather>();
        const Shape &indices = request.inputs[1].type.shape;
        data_ = splitAt(request.inputs[0].type.shape, gather ? gather->axis : 1);
        count_ = gather ? indexCount_ : indices[1];
        indicesPerRow_ = gather ? 1 : indices[2];
        indicesPerBlock_ = gather || indices[0] == 1 ? 0 : count_ * indicesPerRow_;
    }

    int64_t rows() const { return data_.outer * count_; }
    int64_t columns() const { return data_.inner; }

    /// Throws for an index out of range. It comes first, as a team's tasks cannot throw.
    void check(const Addresses &at) const
    {
        const std::span all(indicesOf(at), indexCount_);
        const auto outside =
            std::ranges::find_if(all, [length = uint64_t(data_.length)](int64_t index) {
                return uint64_t(index) + length >= 2 * length;
            });
        if (outside != all.end())
            withContext(name_, [&] { ops::Gather::position(*outside, data_.length); });
    }

    /// Calls copy(offset in the data, offset in the rows, size), in bytes, for rows first..end.
    template <typename Copy>
    void forEachRun(const Addresses &at, int64_t first, int64_t end, Copy copy) const
    {
        ops::visitSize(element_, [&]<typename T>(T) {
            while (first < end) {
                const int64_t rows = std::min(end - first, count_ - first % count_);
                walk<sizeof(T)>(indicesOf(at), first, rows, copy);
                first += rows;
            }
        });
    }

private:
    static const int64_t *indicesOf(const Addresses &at)
    {
        return reinterpret_cast<const int64_t *>(at.inputs[1]);
    }

    /// The rows lie in one block.
    template <int64_t Size, typename Copy>
    void walk(const int64_t *indices, int64_t first, int64_t rows, Copy copy) const
    {
        const int64_t block = first / count_;
        const int64_t length = data_.length;
        const int64_t rowBytes = data_.inner * Size;
        const int64_t *index = indices + block * indicesPerBlock_ + first % count_ * indicesPerRow_;
        const auto nextRow = [&] {
            const int64_t row = *index++;
            return (block * length + (row < 0 ? row + length : row)) * rowBytes;
        };
        const int64_t end = (first + rows) * rowBytes;
        if (indicesPerRow_ == data_.inner) {
            for (int64_t offset = first * rowBytes; offset < end; offset += rowBytes) {
                for (int64_t column = 0; column < rowBytes; column += Size)
                    copy(nextRow() + column, offset + column, Size);
            }
        } else {
            for (int64_t offset = first * rowBytes; offset < end; offset += rowBytes)
                copy(nextRow(), offset, rowBytes);
        }
    }

    std::string name_;
    DataType element_;
    int64_t indexCount_;
    AxisSplit data_;
    int64_t count_;
    int64_t indicesPerRow_;
    int64_t indicesPerBlock_;
};

class GatherKernel final : public Kernel {
public:
    explicit GatherKernel(const KernelRequest &request) : rows_(request) {}

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::Gather>() || node.as<ops::GatherElements>();
    }

    void run(const Addresses &at, Team &team) override
    {
        const auto copy = [from = at.inputs[0], to = at.output](int64_t data, int64_t row,
                                                                size_t size) {
            std::memcpy(to + row, from + data, size);
        };
        rows_.check(at);
        forEachRange(team, rows_.rows(), rows_.columns(),
                     [&](int64_t first, int64_t end, int /*slot*/) {
                         rows_.forEachRun(at, first, end, copy);
                     });
    }

private:
    IndexedRows rows_;
};

/// On one thread, so that the last of two updates to one element wins.
class ScatterKernel final : public Kernel {
public:
    explicit ScatterKernel(const KernelRequest &request)
        : rows_(request), bytes_(request.node.type.byteSize())
    {
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        const auto *op = node.as<ops::Scatter>();
        return op && op->kind == ops::Scatter::Kind::Replace;
    }

    void run(const Addresses &at, Team & /*team*/) override
    {
        const auto copy = [from = at.inputs[2], to = at.output](int64_t data, int64_t row,
                                                                size_t size) {
            std::memcpy(to + data, from + row, size);
        };
        rows_.check(at);
        std::memcpy(at.output, at.inputs[0], bytes_);
        rows_.forEachRun(at, 0, rows_.rows(), copy);
    }

private:
    IndexedRows rows_;
    size_t bytes_;
};

} // namespace

extern const KernelDefinition kGatherKernel{
    .name = "copy",
    .takes = GatherKernel::takes,
    .create = createKernel<GatherKernel>,
    .takesPitches = false,
};

extern const KernelDefinition kScatterKernel{
    .name = "copy",
    .takes = ScatterKernel::takes,
    .create = createKernel<ScatterKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
