#include "tools/verify/witness.h"

#include <utility>

namespace onnxinfer::tools {
namespace {

constexpr int kTripsKept = 2;

std::vector<Tensor> lastingCopiesOf(TensorList tensors)
{
    std::vector<Tensor> copies;
    for (const Tensor &tensor : tensors)
        std::copy_n(tensor.bytes(), tensor.byteSize(), copies.emplace_back(tensor.type()).bytes());
    return copies;
}

} // namespace

class Witness::Watched final : public CompiledPartition {
public:
    Watched(const Witness &witness, const Graph &graph)
        : witness_(witness), graph_(graph), compiled_(witness.device_->compile(graph))
    {
    }

    std::string_view kernelName(NodeId node) const override { return compiled_->kernelName(node); }
    std::unique_ptr<Executable> instantiate(int threads) const override
    {
        return std::make_unique<Instance>(*this, compiled_->instantiate(threads));
    }

private:
    struct Instance final : Executable {
        Instance(const Watched &watched, std::unique_ptr<Executable> real)
            : watched(watched), real(std::move(real))
        {
        }

        void run(TensorList inputs, TensorList outputs, const RunContext &context) override
        {
            real->run(inputs, outputs, context);
            watched.keep(inputs, outputs);
        }

        const Watched &watched;
        std::unique_ptr<Executable> real;
    };

    void keep(TensorList inputs, TensorList outputs) const
    {
        if (!witness_.isWatching_)
            return;
        if (std::exchange(lastWatch_, witness_.watches_) != witness_.watches_)
            trips_ = 0;
        if (++trips_ > kTripsKept)
            return;
        if (!part_)
            part_ = &witness_.parts_.emplace_back(WitnessedPart{graph_, {}});
        part_->runs.push_back({lastingCopiesOf(inputs), lastingCopiesOf(outputs)});
    }

    const Witness &witness_;
    const Graph &graph_;
    std::unique_ptr<CompiledPartition> compiled_;
    mutable WitnessedPart *part_ = nullptr;
    mutable int lastWatch_ = 0;
    mutable int trips_ = 0;
};

void Witness::watch(const std::function<void()> &action)
{
    ++watches_;
    isWatching_ = true;
    action();
    isWatching_ = false;
}

std::unique_ptr<CompiledPartition> Witness::compile(const Graph &partition) const
{
    return std::make_unique<Watched>(*this, partition);
}

} // namespace onnxinfer::tools
