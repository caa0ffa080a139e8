// Products of computed matrices, on XNNPACK or in 16 bits. Constant weights come as convolutions
// instead.
#include "engine/ops/matmul.h"

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/kernels/narrow_product.h"
#include "accelerators/cpu/memory.h"
#include "accelerators/cpu/vector_math.h"
#include "accelerators/cpu/xnn.h"

#include <atomic>
#include <numeric>

namespace onnxinfer::cpu {
namespace {

/// Some rows times a matrix, for each thread.
class BandProduct {
public:
    BandProduct(int64_t mostRows, const Operand &right, const KernelRequest &request)
        : depth_(right.type.shape.end()[-2]), columns_(right.columns())
    {
        for (int slot = 0; slot < request.threads; ++slot) {
            xnn_operator_t op = nullptr;
            check(xnn_create_batch_matrix_multiply_nc_f32(0, &op), "create a matrix product");
            Worker &worker = workers_.emplace_back(Worker{XnnOperator(op)});
            size_t workspaceSize = 0;
            check(reshape(op, mostRows, workspaceSize), "shape a matrix product");
            worker.workspace = allocateBytes(workspaceSize);
        }
    }

    void run(int slot, int64_t rows, const float *left, const float *right, float *output)
    {
        xnn_operator_t op = workers_[slot].op.get();
        size_t workspaceSize = 0;
        xnn_status status = reshape(op, rows, workspaceSize);
        if (status == xnn_status_success)
            status = xnn_setup_batch_matrix_multiply_nc_f32(op, workers_[slot].workspace.get(),
                                                            left, right, output);
        if (status == xnn_status_success)
            status = xnn_run_operator(op, nullptr);
        if (status != xnn_status_success)
            failure_ = status;
    }

    /// A team's tasks must not throw.
    void raiseFailure() { check(failure_.exchange(xnn_status_success), "run a matrix product"); }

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

    int64_t depth_;
    int64_t columns_;
    std::vector<Worker> workers_;
    std::atomic<xnn_status> failure_ = xnn_status_success;
};

/// The rows of each matrix of the first input and of the output, in bands for the team.
class MatrixBands {
public:
    struct Band {
        int64_t rows;
        /// The band of the first, and the whole matrices of the next two.
        std::array<const float *, 3> inputs;
        /// The band of the fourth, if there is one.
        Rows<const float> mask;
        float *output;
    };

    MatrixBands(const KernelRequest &request, int64_t mostRows)
        : rows_(request.output.type.shape.end()[-2]), depth_(request.inputs[0].columns()),
          columns_(request.output.columns())
    {
        Shape batches = request.output.type.shape;
        batches.end()[-2] = batches.back() = 1;
        std::array<Strides, 4> strides;
        strides.fill(Strides(batches.size()));
        for (size_t i = 0; i < request.inputs.size(); ++i)
            strides[i] = repeatingStrides(request.inputs[i].type.shape);
        maskPitch_ = strides[3].end()[-2];
        forEachOffset(batches, strides, [&](const auto &offsets) { matrices_.push_back(offsets); });

        // Each band packs the other matrices again, so there are as few as keep the team busy.
        constexpr int64_t fewestRows = 32;
        const int64_t forThreads =
            request.threads / std::gcd<int64_t>(request.threads, std::ssize(matrices_));
        bands_ =
            std::min(roundUp(divideRoundingUp(rows_, std::max(mostRows, fewestRows)), forThreads),
                     divideRoundingUp(rows_, fewestRows));
    }

    int64_t mostRows() const { return divideRoundingUp(rows_, bands_); }

    template <typename Task>
    void forEach(const Addresses &at, Team &team, const Task &task) const
    {
        team.forEach(std::ssize(matrices_) * bands_, [&](int64_t index, int slot) {
            const auto [first, count] = evenPart(rows_, bands_, index % bands_);
            const auto start = [&](size_t input) {
                return input < at.inputs.size()
                           ? at.floatInput(input) + matrices_[index / bands_][input]
                           : nullptr;
            };
            task(Band{count,
                      {start(0) + first * depth_, start(1), start(2)},
                      {start(3) + first * maskPitch_, maskPitch_},
                      at.floatOutput() + (index / bands_ * rows_ + first) * columns_},
                 slot);
        });
    }

private:
    int64_t rows_;
    int64_t depth_;
    int64_t columns_;
    int64_t maskPitch_;
    int64_t bands_;
    /// Where each input's matrix starts.
    std::vector<std::array<int64_t, 4>> matrices_;
};

template <typename Product>
class MatMulKernel final : public Kernel {
public:
    explicit MatMulKernel(const KernelRequest &request)
        : bands_(request, kMostBandWork / (request.inputs[0].columns() * request.output.columns())),
          product_(bands_.mostRows(), request.inputs[1], request)
    {
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::MatMul>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        bands_.forEach(at, team, [&](const MatrixBands::Band &band, int slot) {
            product_.run(slot, band.rows, band.inputs[0], band.inputs[1], band.output);
        });
        product_.raiseFailure();
    }

private:
    /// A stop is noticed only between two bands.
    static constexpr int64_t kMostBandWork = int64_t{1} << 32;

    MatrixBands bands_;
    Product product_;
};

/// The scores of a band of queries never leave the cache.
template <typename Product>
class AttentionKernel final : public Kernel {
public:
    explicit AttentionKernel(const KernelRequest &request)
        : keys_(request.inputs[1].columns()),
          bands_(request, std::max<int64_t>(kScoreFloats / keys_, 64)),
          scoring_(bands_.mostRows(), request.inputs[1], request),
          mixing_(bands_.mostRows(), request.inputs[2], request), scratch_(request.scratch)
    {
        scratch_.reserve(bands_.mostRows() * keys_);
    }

    static bool takes(const Graph &graph, const Node &node)
    {
        return node.as<ops::Attention>() && isPlainFloat(graph, node);
    }

    void run(const Addresses &at, Team &team) override
    {
        bands_.forEach(at, team, [&](const MatrixBands::Band &band, int slot) {
            float *const scores = scratch_.floats(slot);
            scoring_.run(slot, band.rows, band.inputs[0], band.inputs[1], scores);
            if (band.mask.data)
                combine(ops::Binary::Kind::Add, {scores, keys_}, band.mask, {scores, keys_},
                        {band.rows, keys_});
            softmax(scores, scores, {band.rows, keys_});
            mixing_.run(slot, band.rows, scores, band.inputs[2], band.output);
        });
        scoring_.raiseFailure();
        mixing_.raiseFailure();
    }

private:
    static constexpr int64_t kScoreFloats = 64 * 1024;

    int64_t keys_;
    MatrixBands bands_;
    Product scoring_;
    Product mixing_;
    Scratch &scratch_;
};

template <typename Step>
constexpr KernelDefinition productKernel(std::string_view name)
{
    return {
        .name = name, .takes = Step::takes, .create = createKernel<Step>, .takesPitches = false};
}

} // namespace

extern const KernelDefinition kMatMulKernel = productKernel<MatMulKernel<BandProduct>>("xnnpack");
extern const KernelDefinition kAttentionKernel =
    productKernel<AttentionKernel<BandProduct>>("xnnpack");
extern const KernelDefinition kNarrowMatMulKernel =
    productKernel<MatMulKernel<NarrowProduct>>(kNarrowKernel);
extern const KernelDefinition kNarrowAttentionKernel =
    productKernel<AttentionKernel<NarrowProduct>>(kNarrowKernel);

} // namespace onnxinfer::cpu
