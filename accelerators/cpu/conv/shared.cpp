#include "accelerators/cpu/conv/shared.h"

#include "accelerators/cpu/conv/narrow.h"

#include <limits>
#include <utility>

namespace onnxinfer::cpu {

using ops::Conv;

const Conv *plainConv(const Graph &graph, const Node &node)
{
    const auto *conv = node.as<Conv>();
    const auto touchesInput = [](const ops::WindowAxis &axis) {
        return std::max(axis.padBefore, axis.padAfter) < axis.extent();
    };
    const bool plain = conv && isPlainFloat(graph, node) &&
                       graph[node.inputs[Conv::Weights]].constant() &&
                       graph[node.inputs[Conv::Bias]].constant() &&
                       (conv->isPointwise() || conv->window.size() <= 2) &&
                       std::ranges::all_of(conv->window, touchesInput);
    return plain ? conv : nullptr;
}

bool isDepthwise(const Graph &graph, const Node &node)
{
    const int64_t groups = node.as<Conv>()->groups;
    return groups > 1 && groups == node.type.shape.back() &&
           groups == graph[node.inputs[Conv::Data]].type.shape.back();
}

const Tensor &constantInput(const KernelRequest &request, Conv::Operand operand)
{
    return *request.graph[request.node.inputs[operand]].constant();
}

Packing convPacking(std::string_view kernel, const KernelRequest &request,
                    std::vector<int64_t> numbers)
{
    numbers.push_back(request.node.as<ops::Conv>()->groups);
    return {kernel,
            {constantInput(request, ops::Conv::Weights), constantInput(request, ops::Conv::Bias)},
            std::move(numbers)};
}

ConvGeometry::ConvGeometry(const KernelRequest &request)
{
    const Conv &conv = *request.node.as<Conv>();
    if (conv.isPointwise()) {
        inputHeight = height = request.output.rows();
        return;
    }
    const Shape &from = request.inputs[Conv::Data].type.shape;
    const Shape &to = request.output.type.shape;
    images = from[0];
    inputHeight = from[1];
    height = to[1];
    vertical = conv.window[0];
    if (conv.window.size() == 2) {
        inputWidth = from[2];
        width = to[2];
        horizontal = conv.window[1];
    }
}

int64_t tasksFor(int64_t work, int threads)
{
    // Less is not worth handing to another thread.
    constexpr int64_t leastWork = 32 * 1024;
    // Several for each thread, so that one that is held up delays little.
    constexpr int64_t tasksPerThread = 4;
    // A stop is noticed only between two tasks.
    constexpr int64_t mostWork = int64_t{1} << 30;
    return std::max(divideRoundingUp(std::max<int64_t>(work, 1), mostWork),
                    threads == 1 ? 1
                                 : std::min<int64_t>(work / leastWork, threads * tasksPerThread));
}

Epilogue::Epilogue(const KernelRequest &request, KernelDoes ability)
    : stored_(request.output.isNarrow() ? request.narrow : Factors::Float32),
      outputPitch_(request.output.pitch),
      clamp_{ops::Unary::Kind::Clamp, -std::numeric_limits<float>::infinity(),
             std::numeric_limits<float>::infinity()},
      scales_(request.node.as<Conv>()->scales), activation_(request.node.as<Conv>()->activation),
      finalActivation_(request.node.as<Conv>()->finalActivation)
{
    if (request.inputs.size() > Conv::Residual)
        residualPitch_ = request.inputs[Conv::Residual].pitch;
    if (ability == KernelDoes::Adding && residualPitch_ && !scales_ && activation_.isIdentity()) {
        stageResidualPitch_ = std::exchange(residualPitch_, {});
        std::swap(activation_, finalActivation_);
    }
    if (!(activation_.alpha < activation_.beta))
        return;
    if (activation_.kind == ops::Unary::Kind::Clamp && !scales_) {
        clamp_ = std::exchange(activation_, {});
    } else if (activation_.kind == ops::Unary::Kind::Quantise && activation_.gamma == 1 &&
               ability != KernelDoes::Clamping && !stageResidualPitch_) {
        clamp_ = std::exchange(activation_, {});
        stageScales_ = std::exchange(scales_, {});
        if (const int64_t filters = request.output.columns(); !stageScales_)
            stageScales_ = Tensor::of({filters}, std::vector<float>(filters, 1));
    }
}

void Epilogue::finish(const Addresses &at, Range pixels, Range filters, Rows<float> sums) const
{
    const Rows<const float> from{sums.data, sums.pitch};
    const Extent extent{pixels.count, filters.count};
    if (scales_)
        combine(ops::Binary::Kind::Mul, from, {&scales_->values<float>()[filters.first], 0}, sums,
                extent);
    if (!activation_.isIdentity())
        apply(activation_, from, sums, extent);
    if (residualPitch_) {
        const float *residual =
            at.floatInput(Conv::Residual) + pixels.first * *residualPitch_ + filters.first;
        combine(ops::Binary::Kind::Add, from, {residual, *residualPitch_}, sums, extent);
    }
    if (!finalActivation_.isIdentity())
        apply(finalActivation_, from, sums, extent);
    if (narrows()) {
        auto *to = reinterpret_cast<uint16_t *>(at.output) + pixels.first * outputPitch_;
        narrowRows(stored_, from, extent, {to + filters.first, outputPitch_}, filters.count);
    }
}

} // namespace onnxinfer::cpu
