// What a user is told of a model's problems.
#include "tests/engine/staging.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

TEST(Diagnosis, ProblemsOfEveryKindComeTogether)
{
    ModelBuilder model;
    model.input("x", floats({kFreeAxis, 2}))
        .rawConstant("short", floats({2}), "")
        .constant("k", row({1, 2, 3}));
    model.node("Add", {"x", "short"}, {"a"}).node("Add", {"x", "k"}, {"b"});
    model.node("Frobnicate", {"x"}, {"c"}).node("Mul", {"c", "k"}, {"d"});
    auto *stated = model.proto().mutable_graph()->add_value_info();
    *stated = ModelBuilder().input("c", floats({5})).proto().graph().input(0);
    EXPECT_THAT(
        refusal([&] { load(model.output("a").output("b").output("d")); }),
        mentions("4 problems", "'short'", "'Add_b'", "[1,2]", "Frobnicate", "'Mul_d'", "[5]"));
}

TEST(Diagnosis, NamesWhatAnOperatorDoesNotHaveInThatOpset)
{
    ModelBuilder model(13);
    model.input("x", floats({2})).output("c");
    model.node("Clip", {"x"}, {"a"}, {{"max", 6.0f}}).node("Relu", {"a", "x"}, {"b"});
    model.node("Neg", {"b", ""}, {"c", "d"});
    EXPECT_THAT(refusal([&] { load(model); }),
                mentions("3 problems", "'max'", "opset 13", "input number 2", "output number 2"));
}

TEST(Diagnosis, TriesAPictureOfFreeSizeAndSaysSo)
{
    ModelBuilder model;
    model.input("x", floats({1, 3, kFreeAxis, kFreeAxis}))
        .constant("w", Tensor(floats({1, 2, 1, 1})));
    model.node("Conv", {"x", "w"}, {"a"}).node("Frobnicate", {"a"}, {"y"}).output("y");
    EXPECT_THAT(refusal([&] { load(model); }), mentions("Frobnicate", "512", "'Conv_a'"));
}

TEST(Diagnosis, LooksPastANodeThatNeedsARun)
{
    ModelBuilder model;
    model.input("x", floats({2}))
        .input("shape", {DataType::Int64, {1}})
        .constant("k", row({1, 2, 3}));
    model.node("Reshape", {"x", "shape"}, {"a"})
        .node("Add", {"x", "k"}, {"b"})
        .output("a")
        .output("b");
    EXPECT_THAT(refusal([&] { Watched(model, {{floats({2}), {DataType::Int64, {1}}}}); }),
                mentions("'Add_b'"));
}

} // namespace
} // namespace onnxinfer::test
