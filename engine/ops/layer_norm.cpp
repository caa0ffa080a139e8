#include "engine/ops/layer_norm.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::ops {

void LayerNorm::evaluate(TensorList inputs, const Tensor &output) const
{
    const auto gains = inputs[Gains].values<const float>();
    const auto shifts = inputs[Shifts].values<const float>();
    const auto data = inputs[Data].values<const float>();
    float *result = output.values<float>().data();
    for (size_t first = 0; first < data.size(); first += gains.size()) {
        const auto row = data.subspan(first, gains.size());
        const double mean = std::accumulate(row.begin(), row.end(), 0.0) / double(row.size());
        double squares = 0;
        for (const float x : row)
            squares += (x - mean) * (x - mean);
        const double deviation = std::sqrt(squares / double(row.size()) + epsilon);
        for (size_t c = 0; c < row.size(); ++c)
            *result++ = float((row[c] - mean) / deviation * gains[c] + shifts[c]);
    }
}

} // namespace onnxinfer::ops
