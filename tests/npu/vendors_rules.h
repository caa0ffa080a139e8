// What each vendor's runtime takes, as its own source says. Nothing here comes from our profiles.
#pragma once

#include <string>
#include <string_view>

namespace onnxinfer::test {

enum class Vendor { None, Cuda, LegacyVsiNpu, Qnn, TensorRt, Tidl, VsiNpu };

/// The first node of the ONNX file that it would refuse or get wrong, and why. Empty if none.
std::string refusalBy(Vendor vendor, std::string_view contents);

} // namespace onnxinfer::test
