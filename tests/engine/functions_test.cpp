// A model's own functions.
#include "tests/engine/staging.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

/// result = TYPE(a), as a function's body.
ModelBuilder calling(const std::string &type, int opset = 13)
{
    ModelBuilder body(opset);
    body.input("a", floats({})).node(type, {"a"}, {"result"}).output("result");
    return body;
}

TEST(LocalFunctions, PassAttributesDownAndKeepTheirOwnNames)
{
    ModelBuilder inner = calling("LeakyRelu");
    ModelBuilder outer = calling("my:Leak");
    for (auto [body, name, reference] :
         {std::tuple{&inner, "alpha", "slope"}, {&outer, "slope", "factor"}}) {
        auto *attribute = body->proto().mutable_graph()->mutable_node(0)->add_attribute();
        attribute->set_name(name);
        attribute->set_ref_attr_name(reference);
    }
    ModelBuilder model;
    model.function("my:Leak", inner).function("my:Outer", outer).input("result", floats({1}));
    model.node("my:Outer", {"result"}, {"a"}, {{"factor", 0.5f}}).node("my:Outer", {"a"}, {"y"});
    EXPECT_EQ(difference(runOnCpu(*load(model.output("y")), Tensors{row({-200})}),
                         Tensors{row({-1})}, {1e-6}),
              "");
}

TEST(LocalFunctions, LetASubgraphHideTheirArguments)
{
    ModelBuilder step;
    step.input("trip", kCount).input("going", kFlag).input("a", floats({1}));
    step.node("Add", {"a", "a"}, {"twice"}).output("going", DataType::Bool).output("twice");
    ModelBuilder body;
    body.input("a", floats({1})).input("n", kCount).input("same", floats({1})).output("b");
    body.node("Loop", {"n", "", "a"}, {"b"});
    step.node("Add", {"twice", "same"}, {"more"});
    step.proto().mutable_graph()->mutable_output(1)->set_name("more");
    body.subgraph("body", step);

    ModelBuilder model;
    model.function("my:Grow", body).input("x", floats({1})).constant("two", whole(2));
    model.node("my:Grow", {"x", "two", "x"}, {"y"}).output("y");
    // 1 -> 2 + 1 -> 6 + 1.
    EXPECT_EQ(difference(runOnCpu(*load(model), Tensors{row({1})}), Tensors{row({7})}), "");
}

TEST(LocalFunctions, TakeDefaultsAndOverloadsThatLibonnxMayNotKnow)
{
    // Field 11 of a function, and fields 13 of a function and 8 of a node.
    const auto field = [](char tag, const std::string &text) {
        return tag + (char(text.size()) + text);
    };
    onnx::AttributeProto slope;
    slope.set_name("slope");
    slope.set_f(0.25f);
    ModelBuilder leak = calling("LeakyRelu");
    auto *alpha = leak.proto().mutable_graph()->mutable_node(0)->add_attribute();
    alpha->set_name("alpha");
    alpha->set_ref_attr_name("slope");

    ModelBuilder model;
    model.function("my:F", calling("Abs")).function("my:F", leak).input("x", floats({1}));
    model.node("my:F", {"x"}, {"plain"})
        .node("my:F", {"x"}, {"leaky"})
        .output("plain")
        .output("leaky");
    model.proto().mutable_functions(1)->MergeFromString(field('\x5a', slope.SerializeAsString()) +
                                                        field('\x6a', "leak"));
    model.proto().mutable_graph()->mutable_node(1)->MergeFromString(field('\x42', "leak"));
    EXPECT_EQ(difference(runOnCpu(*load(model), Tensors{row({-8})}), Tensors{row({8}), row({-2})}),
              "");
}

TEST(LocalFunctions, ThatRecurOrMultiplyAreRefusedBeforeTheyAreWrittenOut)
{
    ModelBuilder cyclic = calling("my:Ping");
    cyclic.function("my:Ping", calling("my:Pong")).function("my:Pong", calling("my:Ping"));
    EXPECT_THAT(refusal([&] { load(cyclic); }), mentions("'Ping'", "recursive"));

    ModelBuilder doubling = calling("my:F40");
    doubling.function("my:F0", calling("Neg"));
    for (int level = 1; level <= 40; ++level) {
        const std::string lower = fmt::format("my:F{}", level - 1);
        ModelBuilder body;
        body.input("a", floats({})).node(lower, {"a"}, {"b"}).node(lower, {"b"}, {"c"}).output("c");
        doubling.function(fmt::format("my:F{}", level), body);
    }
    EXPECT_THAT(refusal([&] { load(doubling); }), mentions("nodes", "max-nodes"));
}

TEST(LocalFunctions, AProblemInsideOneNamesTheCall)
{
    ModelBuilder model = calling("my:F");
    EXPECT_THAT(refusal([&] { load(model.function("my:F", calling("Frobnicate"))); }),
                mentions("'F_result/Frobnicate_result'"));
}

} // namespace
} // namespace onnxinfer::test
