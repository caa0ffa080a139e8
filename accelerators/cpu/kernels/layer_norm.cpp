// Layer normalisation, a row at a time.
#include "engine/ops/layer_norm.h"

#include "accelerators/cpu/conv/narrow.h"
#include "accelerators/cpu/memory.h"

namespace onnxinfer::cpu {
namespace {

class LayerNormKernel final : public Kernel {
public:
    explicit LayerNormKernel(const KernelRequest &request)
        : epsilon_(request.node.as<ops::LayerNorm>()->epsilon), narrow_(request.narrow),
          inputPitch_(request.inputs[ops::LayerNorm::Data].pitch), output_(request.output),
          scratch_(request.scratch)
    {
        if (output_.isNarrow())
            scratch_.reserve(output_.columns());
    }

    static bool takes(const Graph & /*graph*/, const Node &node)
    {
        return node.as<ops::LayerNorm>() != nullptr;
    }

    void run(const Addresses &at, Team &team) override
    {
        const int64_t columns = output_.columns();
        forEachRange(team, output_.rows(), columns, [&](int64_t row, int64_t end, int slot) {
            for (; row < end; ++row) {
                const int64_t place = row * output_.pitch;
                float *to = output_.isNarrow() ? scratch_.floats(slot) : at.floatOutput() + place;
                normalise(at.floatInput() + row * inputPitch_, columns, epsilon_,
                          at.floatInput(ops::LayerNorm::Gains),
                          at.floatInput(ops::LayerNorm::Shifts), to);
                if (output_.isNarrow())
                    narrowRows(narrow_, {to, columns}, {1, columns},
                               {reinterpret_cast<uint16_t *>(at.output) + place, columns}, columns);
            }
        });
    }

private:
    float epsilon_;
    Factors narrow_;
    int64_t inputPitch_;
    Operand output_;
    Scratch &scratch_;
};

} // namespace

extern const KernelDefinition kLayerNormKernel{
    .name = "highway",
    .takes = LayerNormKernel::takes,
    .create = createKernel<LayerNormKernel>,
    .writesNarrow = true,
};

} // namespace onnxinfer::cpu
