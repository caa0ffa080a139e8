// Weights that are stored sparse or narrow.
#include "tests/engine/staging.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

TEST(SparseWeights, AreReadByPositionOrByCoordinates)
{
    for (const Tensor &indices : {list({1, 2}), list({0, 1, 1, 0}).reshaped({2, 2})}) {
        ModelBuilder parts;
        parts.constant("w", row({5, 6})).constant("", indices);
        ModelBuilder model;
        auto *sparse = model.output("w").proto().mutable_graph()->add_sparse_initializer();
        *sparse->mutable_values() = parts.proto().graph().initializer(0);
        *sparse->mutable_indices() = parts.proto().graph().initializer(1);
        sparse->add_dims(2);
        sparse->add_dims(2);
        EXPECT_EQ(
            difference(runOnCpu(*load(model), {}), Tensors{row({0, 5, 6, 0}).reshaped({2, 2})}),
            "");
    }
}

TEST(NarrowWeights, AreWidenedForACastAndRefusedElsewhere)
{
    using namespace std::string_literals;
    const auto modelOf = [](int code, const std::string &bytes, const std::string &type) {
        ModelBuilder model(23);
        model.rawConstant("w", floats({3}), bytes)
            .node(type, {"w"}, {"y"}, {{"to", 1}})
            .output("y");
        model.proto().mutable_graph()->mutable_initializer(0)->set_data_type(code);
        return model;
    };
    // From ONNX's descriptions of the types: the largest, the smallest, and one that is special.
    const std::tuple<int, std::string, std::vector<float>> samples[] = {
        {16, "\x80\x3f\x20\xc0\x80\xff"s, {1, -2.5f, -INFINITY}},
        {17, "\x7e\x81\x7f", {448, -0x1p-9f, NAN}},
        {18, "\x7f\x01\x80", {240, 0x1p-10f, NAN}},
        {19, "\x7b\x01\x7c", {57344, 0x1p-16f, INFINITY}},
        {20, "\x7f\x01\x80", {57344, 0x1p-17f, NAN}},
        {21, "\x1f\x08", {15, 1, 8}},
        {22, "\x1f\x08", {-1, 1, -8}},
        {23, "\x17\x0b", {6, 0.5f, -1.5f}},
        {26, std::string(1, 0b10'01'11), {-1, 1, -2}},
    };
    for (const auto &[code, bytes, expected] : samples)
        EXPECT_EQ(
            difference(runOnCpu(*load(modelOf(code, bytes, "Cast")), {}), Tensors{row(expected)}),
            "")
            << code;
    EXPECT_THAT(refusal([&] { load(modelOf(22, "ab", "Neg")); }), mentions("'w'", "int4"));
}

} // namespace
} // namespace onnxinfer::test
