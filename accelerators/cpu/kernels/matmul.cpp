// Products of two computed matrices, on XNNPACK. Constant weights come as convolutions instead.
#include "engine/ops/matmul.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/xnn.h"

#include <atomic>

namespace onnxinfer::cpu {
namespace {

class MatMulKernel final : public Kernel {
public:
    explicit MatMulKernel(const KernelRequest &request)
        : rows_(request.output.type.shape.end()[-2]), depth_(request.inputs[0].columns()),
          columns_(request.output.columns())
    {
        Shape batches = request.output.type.shape;
        batches.end()[-2] = batches.back() = 1;
        forEachOffset(batches,
                      std::array{repeatingStrides(request.inputs[0].type.shape),
                                 repeatingStrides(request.inputs[1].type.shape)},
                      [&](const auto &offsets) { products_.push_back(offsets); });

        // Each band packs the right-hand matrix again, so there are as few as keep the team busy.
        constexpr int64_t fewestRows = 32;
        const int64_t bands = divideRoundingUp(request.threads, std::ssize(products_));
        // A stop is noticed only between two bands.
        constexpr int64_t mostWork = int64_t{1} << 32;
        const int64_t rows =
            std::min(divideRoundingUp(rows_, bands), mostWork / (depth_ * columns_));
        bandRows_ = std::min(rows_, std::max(rows, fewestRows));

        for (int slot = 0; slot < request.threads; ++slot) {
            xnn_operator_t op = nullptr;
            check(xnn_create_batch_matrix_multiply_nc_f32(0, &op), "create a matrix product");
            Worker &worker = workers_.emplace_back(Worker{XnnOperator(op)});
            size_t workspaceSize = 0;
            check(reshape(op, bandRows_, workspaceSize), "shape a matrix product");
            worker.workspace = allocateBytes(workspaceSize);
        }
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::MatMul>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        std::atomic<xnn_status> failure = xnn_status_success;
        const int64_t bands = divideRoundingUp(rows_, bandRows_);
        team.forEach(std::ssize(products_) * bands, [&](int64_t index, int slot) {
            const xnn_status status =
                runBand(workers_[slot], index / bands, index % bands * bandRows_, at);
            if (status != xnn_status_success)
                failure = status;
        });
        check(failure, "run a matrix product");
    }

private:
    struct Worker {
        XnnOperator op;
        std::shared_ptr<std::byte> workspace;
    };

    xnn_status reshape(xnn_operator_t op, int64_t rows, size_t &workspaceSize) const
    {
        const size_t oneMatrix = 1;
        size_t alignment = 0;
        return xnn_reshape_batch_matrix_multiply_nc_f32(op, 1, &oneMatrix, &oneMatrix, rows, depth_,
                                                        columns_, &workspaceSize, &alignment,
                                                        nullptr);
    }

    xnn_status runBand(const Worker &worker, int64_t product, int64_t row,
                       const Addresses &at) const
    {
        xnn_operator_t op = worker.op.get();
        size_t workspaceSize = 0;
        xnn_status status = reshape(op, std::min(bandRows_, rows_ - row), workspaceSize);
        if (status == xnn_status_success)
            status = xnn_setup_batch_matrix_multiply_nc_f32(
                op, worker.workspace.get(), at.floatInput(0) + products_[product][0] + row * depth_,
                at.floatInput(1) + products_[product][1],
                at.floatOutput() + (product * rows_ + row) * columns_);
        return status == xnn_status_success ? xnn_run_operator(op, nullptr) : status;
    }

    int64_t rows_;
    int64_t depth_;
    int64_t columns_;
    int64_t bandRows_;
    /// For each product, where its two matrices start.
    std::vector<std::array<int64_t, 2>> products_;
    std::vector<Worker> workers_;
};

} // namespace

extern const KernelDefinition kMatMulKernel{
    .name = "xnnpack",
    .takes = MatMulKernel::takes,
    .create = createKernel<MatMulKernel>,
    .takesPitches = false,
};

} // namespace onnxinfer::cpu
