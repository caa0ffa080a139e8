#include "engine/base/noise.h"

#include <random>

namespace onnxinfer {

Tensor noise(const TensorType &type)
{
    if (!isFloat(type.element) && type.element != DataType::UInt8)
        return Tensor(type);
    std::minstd_rand random;
    std::uniform_real_distribution<float> distribution(0, isFloat(type.element) ? 1 : 256);
    const Tensor values({DataType::Float32, type.shape});
    std::ranges::generate(values.values<float>(), [&] { return distribution(random); });
    return values.as(type.element);
}

} // namespace onnxinfer
