#include "engine/ops/window.h"

#include "engine/base/error.h"

namespace onnxinfer::ops {

void WindowAxis::validate() const
{
    constexpr int64_t most = 1 << 24;
    const auto check = [&](const char *what, int64_t value, int64_t least) {
        require(value >= least && value <= most, "its {} is {}, but must be between {} and {}",
                what, value, least, most);
    };
    check("kernel size", size, 1);
    check("stride", stride, 1);
    check("dilation", dilation, 1);
    check("padding", padBefore, 0);
    check("padding", padAfter, 0);
}

Shape kernelShape(const Window &window)
{
    Shape shape;
    for (const WindowAxis &axis : window)
        shape.push_back(axis.size);
    return shape;
}

Shape slide(const Window &window, const Shape &input)
{
    require(input.size() == window.size() + 2,
            "a window over {} axes needs an input of rank {}, not {}", window.size(),
            window.size() + 2, input.size());
    Shape output = input;
    for (size_t i = 0; i < window.size(); ++i) {
        const WindowAxis &axis = window[i];
        axis.validate();
        const int64_t padded = input[i + 1] + axis.padBefore + axis.padAfter;
        require(padded >= axis.extent(),
                "its window spans {} positions, but the input has only {} with its padding; "
                "the model needs a larger input",
                axis.extent(), padded);
        output[i + 1] = (padded - axis.extent()) / axis.stride + 1;
    }
    return output;
}

std::optional<int64_t> sourcePixel(const Window &window, const Shape &input, const Shape &position,
                                   const Shape &tap)
{
    int64_t pixel = position[0];
    for (size_t i = 0; i < window.size(); ++i) {
        const int64_t source = window[i].source(position[i + 1], tap[i]);
        if (source < 0 || source >= input[i + 1])
            return std::nullopt;
        pixel = pixel * input[i + 1] + source;
    }
    return pixel;
}

} // namespace onnxinfer::ops
