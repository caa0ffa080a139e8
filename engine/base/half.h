// IEEE 754 half precision, as a storage type.
#pragma once

#include <bit>
#include <cstdint>

namespace onnxinfer {

/// Not every compiler and target has _Float16, and Highway 1.0's conversion truncates.
class Half {
public:
    Half() = default;

    /// Rounds to nearest, ties to even.
    explicit Half(float value)
    {
        const auto bits = std::bit_cast<uint32_t>(value);
        const uint32_t magnitude = bits & 0x7fffffff;
        uint32_t half = 0;
        if (magnitude > 0x7f800000) {
            half = 0x7e00;
        } else if (magnitude >= 0x47800000) {
            half = 0x7c00;
        } else if (magnitude < 0x38800000) {
            // Adding 0.5 makes the hardware round to a subnormal's last place.
            half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) - 0x3f000000;
        } else {
            half = (magnitude - 0x38000000 + 0xfff + ((magnitude >> 13) & 1)) >> 13;
        }
        bits_ = static_cast<uint16_t>((bits >> 16 & 0x8000) | half);
    }

    explicit operator float() const
    {
        const uint32_t shifted = (bits_ & 0x7fffu) << 13;
        const float magnitude = shifted >= 0x0f800000 ? std::bit_cast<float>(shifted | 0x7f800000)
                                                      : std::bit_cast<float>(shifted) * 0x1p112f;
        return (bits_ & 0x8000) != 0 ? -magnitude : magnitude;
    }

private:
    uint16_t bits_ = 0;
};

} // namespace onnxinfer
