#include "accelerators/cpu/keeping/gathered.h"

#include "accelerators/cpu/conv/shared.h"
#include "engine/ops/convolutions.h"

#include <cstring>
#include <utility>

namespace onnxinfer::cpu {
namespace {

/// The form of a node's trays. Each gives one line of pixels.
struct TrayLayout {
    TrayLayout(const Graph &graph, const Node &node) : isPointwise(readsOwnPixel(node))
    {
        if (!isPointwise)
            std::tie(vertical, horizontal) =
                std::tie((*convWindowOf(node))[0], (*convWindowOf(node))[1]);
        gap = std::max<int64_t>(divideRoundingUp(horizontal.extent(), horizontal.stride) - 1, 0);

        // It stays in the first-level cache, unless that means fetching the weights too often.
        constexpr int64_t trayValues = 8 * 1024;
        constexpr int64_t fewestTrays = 12;
        const int64_t channels = graph[node.inputs[0]].type.shape.back();
        const int64_t fitting =
            trayValues / (vertical.size * horizontal.stride * channels + node.type.shape.back());
        const int64_t most = Operand{node.type}.rows() / fewestTrays;
        pixels =
            roundUp(std::max(std::min(std::max(fitting, 2 * kPixelGranule), most), 4 * gap + 1),
                    kPixelGranule);
    }

    int64_t columnsUnder(int64_t count) const
    {
        return (count - 1) * horizontal.stride + horizontal.extent();
    }
    /// A pointwise line stands upright, so that a RowKernel can make a part of it.
    Shape shapeOf(int64_t rows, int64_t columns, int64_t channels) const
    {
        return isPointwise ? Shape{1, columns, 1, channels} : Shape{1, rows, columns, channels};
    }

    bool isPointwise;
    ops::WindowAxis vertical, horizontal;
    /// Pixels of no use between two runs, whose windows have some of both.
    int64_t gap;
    int64_t pixels;
};

/// The node on a tray, after its inputs.
Graph graphOfTray(const Graph &graph, const Node &node, const TrayLayout &layout)
{
    const auto onTray = [&](auto conv) {
        if (!layout.isPointwise)
            conv.window = {
                {.size = layout.vertical.size},
                {layout.horizontal.size, layout.horizontal.stride, layout.horizontal.dilation}};
        return Op(std::move(conv));
    };
    Node conv = node;
    conv.op =
        node.as<ops::Conv>() ? onTray(*node.as<ops::Conv>()) : onTray(*node.as<ops::IntegerConv>());
    conv.type.shape = layout.shapeOf(1, layout.pixels, node.type.shape.back());

    Graph tray;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        Node input = graph[node.inputs[i]];
        Shape &shape = input.type.shape;
        if (i == 0)
            shape = layout.shapeOf(layout.vertical.size, layout.columnsUnder(layout.pixels),
                                   shape.back());
        else if (i == residualOperandOf(node))
            shape = conv.type.shape;
        if (i == 0 || i == residualOperandOf(node))
            input = {.op = ops::Input{input.type}, .type = input.type};
        conv.inputs[i] = tray.size();
        tray.nodes.push_back(std::move(input));
    }
    tray.nodes.push_back(std::move(conv));
    return tray;
}

/// An operand's pixels, in bytes.
struct PixelBytes {
    PixelBytes() = default;
    explicit PixelBytes(const Operand &operand)
        : size(operand.columns() * int64_t(sizeOf(operand.type.element))),
          pitch(operand.pitch * int64_t(sizeOf(operand.type.element)))
    {
    }

    void gather(const std::byte *picture, Range pixels, std::byte *to) const
    {
        copy(picture + pixels.first * pitch, pitch, to, size, pixels.count);
    }
    void scatter(const std::byte *from, std::byte *picture, Range pixels) const
    {
        copy(from, size, picture + pixels.first * pitch, pitch, pixels.count);
    }

    int64_t size = 0;
    int64_t pitch = 0;

private:
    void copy(const std::byte *from, int64_t fromStep, std::byte *to, int64_t toStep,
              int64_t count) const
    {
        const int64_t atOnce = size == pitch ? count : 1;
        for (int64_t i = 0; i < count; i += atOnce)
            std::memcpy(to + i * toStep, from + i * fromStep, atOnce * size);
    }
};

class GatheredKernel final : public Kernel {
public:
    GatheredKernel(std::unique_ptr<Kernel> whole, const KernelDefinition &kernel,
                   const KernelRequest &request, std::span<Tray> trays)
        : whole_(std::move(whole)), layout_(request.graph, request.node),
          graph_(graphOfTray(request.graph, request.node, layout_)),
          inputHeight_(request.inputs[0].type.shape[1]),
          inputWidth_(request.inputs[0].type.shape[2]), width_(request.output.type.shape[2]),
          residualOperand_(residualOperandOf(request.node)), input_(request.inputs[0]),
          output_(request.output), makesParts_(layout_.isPointwise && kernel.worksByRows)
    {
        if (const auto *conv = request.node.as<ops::IntegerConv>())
            padding_ = conv->zero;
        if (residualOperand_ < request.inputs.size())
            residual_ = PixelBytes(request.inputs[residualOperand_]);
        rowBytes_ = layout_.columnsUnder(layout_.pixels) * input_.size;
        const auto room = [](int64_t bytes) {
            return roundUp(bytes + kTensorSlack, kTensorAlignment);
        };
        residualOffset_ = room(layout_.vertical.size * rowBytes_);
        outputOffset_ = residualOffset_ + room(layout_.pixels * residual_.size);
        for (Tray &tray : trays) {
            if (const int64_t size = outputOffset_ + layout_.pixels * output_.size;
                tray.bytes.count() < size)
                tray.bytes = Tensor({DataType::UInt8, {size}});
            workers_.push_back({&tray,
                                kernel.create(requestOn(tray, request)),
                                {std::vector<std::byte *>(request.inputs.size())}});
        }
    }

    void run(const Addresses &at, Team &team) override { whole_->run(at, team); }

    void runCells(const Addresses &at, const Cells &cells, Team &team) override
    {
        layOut(cells);
        team.forEach(std::ssize(loads_) - 1, [&](int64_t index, int slot) {
            try {
                runTray(at, {&pieces_[loads_[index]], loads_[index + 1] - loads_[index]},
                        workers_[slot]);
            } catch (...) {
                workers_[slot].failure = std::current_exception();
            }
        });
        for (Worker &worker : workers_) {
            if (worker.failure)
                std::rethrow_exception(std::exchange(worker.failure, nullptr));
        }
    }

private:
    struct Worker {
        Tray *tray;
        std::unique_ptr<Kernel> kernel;
        Addresses at;
        std::exception_ptr failure;
    };

    KernelRequest requestOn(Tray &tray, const KernelRequest &whole) const
    {
        const auto operandOf = [&](NodeId id, const Operand &original) {
            const Shape &shape = graph_[id].type.shape;
            return Operand{{original.type.element, shape}, shape.back()};
        };
        const NodeId last = graph_.size() - 1;
        KernelRequest request{graph_, graph_[last], {},           operandOf(last, whole.output),
                              1,      whole.packed, tray.scratch, whole.narrow};
        for (NodeId id = 0; id < last; ++id)
            request.inputs.push_back(operandOf(id, whole.inputs[id]));
        return request;
    }

    /// Cuts the cells into pieces, whose places are on a tray.
    void layOut(const Cells &cells)
    {
        pieces_.clear();
        loads_.clear();
        int64_t place = layout_.pixels;
        for (const Cells::Run &run : cells.runs()) {
            for (int64_t x = run.columns.first; x < run.columns.end();) {
                if (place >= layout_.pixels) {
                    loads_.push_back(pieces_.size());
                    place = 0;
                }
                const int64_t count = std::min(run.columns.end() - x, layout_.pixels - place);
                pieces_.push_back({run.row, {x, count}, place});
                x += count;
                place += count + layout_.gap;
            }
        }
        loads_.push_back(pieces_.size());
    }

    Range pixelsOf(const Cells::Run &piece) const
    {
        return {piece.row * width_ + piece.columns.first, piece.columns.count};
    }

    void gatherWindows(const std::byte *picture, const Cells::Run &piece, std::byte *to) const
    {
        const int64_t left = layout_.horizontal.source(piece.columns.first, 0);
        const int64_t right = left + layout_.columnsUnder(piece.columns.count);
        const int64_t first = std::max<int64_t>(left, 0);
        const int64_t count = std::min(right, inputWidth_) - first;
        to += piece.place * layout_.horizontal.stride * input_.size;
        for (int64_t tap = 0; tap < layout_.vertical.size; ++tap, to += rowBytes_) {
            const int64_t y = layout_.vertical.source(piece.row, tap);
            const bool meetsInput = y >= 0 && y < inputHeight_ && count > 0;
            if (!meetsInput || count < right - left)
                std::memset(to, padding_, (right - left) * input_.size);
            if (meetsInput)
                input_.gather(picture, {y * inputWidth_ + first, count},
                              to + (first - left) * input_.size);
        }
    }

    void runTray(const Addresses &at, std::span<const Cells::Run> pieces, Worker &worker) const
    {
        std::byte *const memory = worker.tray->bytes.bytes();
        Addresses &onTray = worker.at;
        std::ranges::copy(at.inputs, onTray.inputs.begin());
        onTray.inputs[0] = memory;
        onTray.output = memory + outputOffset_;
        for (const Cells::Run &piece : pieces)
            gatherWindows(at.inputs[0], piece, memory);
        if (residual_.size > 0) {
            onTray.inputs[residualOperand_] = memory + residualOffset_;
            for (const Cells::Run &piece : pieces)
                residual_.gather(at.inputs[residualOperand_], pixelsOf(piece),
                                 memory + residualOffset_ + piece.place * residual_.size);
        }

        if (makesParts_) {
            static_cast<const RowKernel &>(*worker.kernel)
                .runRows(onTray, {0, pieces.back().place + pieces.back().columns.count}, 0);
        } else {
            Team alone;
            worker.kernel->run(onTray, alone);
        }
        for (const Cells::Run &piece : pieces)
            output_.scatter(onTray.output + piece.place * output_.size, at.output, pixelsOf(piece));
    }

    std::unique_ptr<Kernel> whole_;
    TrayLayout layout_;
    Graph graph_;
    int64_t inputHeight_;
    int64_t inputWidth_;
    int64_t width_;
    size_t residualOperand_;
    PixelBytes input_;
    PixelBytes residual_;
    PixelBytes output_;
    uint8_t padding_ = 0;
    bool makesParts_;

    // A tray holds the input's rows, the residual and the output.
    int64_t rowBytes_;
    int64_t residualOffset_;
    int64_t outputOffset_;
    std::vector<Worker> workers_;

    std::vector<Cells::Run> pieces_;
    /// Where each tray's pieces begin, and the last one's end.
    std::vector<size_t> loads_;
};

} // namespace

bool readsOwnPixel(const Node &node)
{
    const ops::Window *window = convWindowOf(node);
    return window &&
           std::ranges::all_of(*window, [](const auto &axis) { return axis == ops::WindowAxis(); });
}

bool canBeGathered(const Graph &graph, const Node &node, const KernelDefinition &kernel)
{
    if (!plainConv(graph, node) && !node.as<ops::IntegerConv>())
        return false;
    if (!readsOwnPixel(node) && convWindowOf(node)->size() != 2)
        return false;
    // With a wide dilation, a run would be mostly gap.
    const TrayLayout layout(graph, node);
    if (2 * layout.gap > node.type.shape[2])
        return false;
    const Graph tray = graphOfTray(graph, node, layout);
    return kernel.takes(tray, tray.nodes.back());
}

std::unique_ptr<Kernel> withGathering(std::unique_ptr<Kernel> whole, const KernelDefinition &kernel,
                                      const KernelRequest &request, std::span<Tray> trays)
{
    return std::make_unique<GatheredKernel>(std::move(whole), kernel, request, trays);
}

} // namespace onnxinfer::cpu
