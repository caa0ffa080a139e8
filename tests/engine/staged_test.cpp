// Models whose shapes or course depend on their data, functions, limits and feedback.
#include "engine/runtime/feedback.h"
#include "engine/runtime/thread_pool.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

const TensorType kCount{DataType::Int64, {}};
const TensorType kFlag{DataType::Bool, {}};

Tensor row(const std::vector<float> &values)
{
    return Tensor::of({std::ssize(values)}, values);
}

Tensor whole(int64_t value)
{
    return Tensor::of<int64_t>({}, {value});
}

Tensor truth(bool value)
{
    return Tensor::of<bool>({}, {value});
}

/// A job on the reference kernels that counts what it is asked to plan.
class Watched {
public:
    Watched(const ModelBuilder &builder, TypeList inputs, const Limits &limits = {})
        : job(load(builder, limits), inputs, Layout::Model,
              {{pickyAccelerator(
                   [this](const Node &node) { return ++asked[std::string(node.op.name())] > 0; })},
               std::make_shared<ThreadPool>(1)})
    {
    }

    Tensors run(const Tensors &inputs) { return job.run(inputs).value_or(Tensors()); }

    /// The accelerator asks about a node once to place it and once to compile it.
    int timesPlanned(const std::string &op) { return asked[op] / 2; }

    std::map<std::string, int> asked;
    Job job;
};

/// `positive` is the elements of x above zero.
ModelBuilder filter(int64_t length)
{
    ModelBuilder model;
    model.input("x", floats({length})).constant("zero", scalar(0));
    model.node("Greater", {"x", "zero"}, {"mask"}).node("Compress", {"x", "mask"}, {"positive"});
    return model;
}

ModelBuilder branch(const std::string &type, const std::vector<std::string> &inputs)
{
    ModelBuilder graph;
    graph.node(type, inputs, {"result"}).output("result");
    return graph;
}

/// Takes the trip, the condition and `sum`; gives `go`, `next` and, to be stacked, `sum`.
ModelBuilder summingBody()
{
    ModelBuilder body;
    body.input("trip", kCount).input("going", kFlag).input("sum", floats({2}));
    body.node("Add", {"sum", "x"}, {"next"});
    body.output("go", DataType::Bool).output("next").output("sum", floats({2}));
    return body;
}

ModelBuilder loopOver(const ModelBuilder &body, const std::string &count = "count")
{
    ModelBuilder model;
    model.input("x", floats({2})).input("count", kCount).constant("yes", truth(true));
    model.node("Loop", {count, "yes", "x"}, {"total", "history"}).subgraph("body", body);
    model.output("total").output("history");
    return model;
}

ModelBuilder countedLoop(const std::string &count = "count")
{
    return loopOver(summingBody().node("Identity", {"going"}, {"go"}), count);
}

/// Goes on while the sum's largest element is below `bound`.
ModelBuilder loopBelow(float bound)
{
    ModelBuilder body = summingBody();
    body.constant("bound", scalar(bound)).node("ReduceMax", {"next"}, {"top"}, {{"keepdims", 0}});
    return loopOver(body.node("Less", {"top", "bound"}, {"go"}), "");
}

TEST(DataShapes, FollowEachRunsDataAndMayBeEmpty)
{
    ModelBuilder model = filter(4);
    model.node("Neg", {"positive"}, {"y"}).node("Shape", {"y"}, {"shape"});
    model.output("y", floats({kFreeAxis}))
        .output("shape", DataType::Int64)
        .output("mask", DataType::Bool);
    Watched watched(model, {{floats({4})}});
    EXPECT_TRUE(watched.job.dependsOnData());
    EXPECT_EQ(watched.job.outputTypes()[0].shape, Shape{kFreeAxis});
    EXPECT_EQ(watched.job.outputTypes()[2].shape, Shape{4});

    const auto firstTwo = [&](const std::vector<float> &x) {
        const Tensors outputs = watched.run({row(x)});
        return Tensors{outputs[0], outputs[1]};
    };
    EXPECT_EQ(difference(firstTwo({1, -2, 3, 0}), Tensors{row({-1, -3}), list({2})}), "");
    EXPECT_EQ(difference(firstTwo({0, 0, 0, 0}), Tensors{row({}), list({0})}), "");
    EXPECT_EQ(difference(firstTwo({4, 5, 6, 0}), Tensors{row({-4, -5, -6}), list({3})}), "");
    EXPECT_EQ(difference(firstTwo({0, 7, 0, 8}), Tensors{row({-7, -8}), list({2})}), "");
    EXPECT_EQ(watched.timesPlanned("Mul"), 2) << "once for each length that is not 0";
}

TEST(DataShapes, AConstantFromAnEarlierShapeIsNotKeptForAnother)
{
    // y has the length of `positive` in it, but the stage that adds it sees one shape only.
    ModelBuilder model = filter(3);
    model.input("shape", {DataType::Int64, {1}}).node("Size", {"positive"}, {"size"});
    model.node("Cast", {"size"}, {"count"}, {{"to", 1}}).node("Mul", {"x", "count"}, {"scaled"});
    model.node("Reshape", {"scaled", "shape"}, {"flat"}).node("Add", {"flat", "count"}, {"y"});
    Watched watched(model.output("y"), {{floats({3}), {DataType::Int64, {1}}}});
    EXPECT_EQ(difference(watched.run({row({1, 0, 0}), list({3})}), Tensors{row({2, 1, 1})}), "");
    EXPECT_EQ(difference(watched.run({row({1, 1, 0}), list({3})}), Tensors{row({4, 4, 2})}), "");
}

TEST(DataShapes, WeightsArePlannedOnceWhateverTheShapesAroundThem)
{
    const Tensor weights = Random(1).tensor({1, 5000});
    ModelBuilder model = filter(8);
    model.constant("w", weights).node("ReduceSum", {"positive"}, {"sum"});
    model.node("MatMul", {"sum", "w"}, {"wide"})
        .node("Concat", {"wide", "positive"}, {"y"}, {{"axis", 0}});
    // Comes late in the file, but need not wait.
    model.node("Tanh", {"x"}, {"beside"}).output("y").output("beside");
    Watched watched(model, {{floats({8})}});
    for (int count = 1; count <= 8; ++count) {
        std::vector<float> x(8);
        std::fill_n(x.begin(), count, 1);
        const Tensor y = watched.run({row(x)})[0];
        ASSERT_EQ(y.shape(), Shape{5000 + count});
        EXPECT_FLOAT_EQ(y.values<float>()[7], float(count) * weights.values<float>()[7]);
    }
    EXPECT_EQ(watched.timesPlanned("Conv"), 1);
    EXPECT_EQ(watched.timesPlanned("Tanh"), 1);
}

TEST(DataShapes, ABadValueEndsItsRunAndNoOther)
{
    ModelBuilder model;
    model.input("x", floats({2000})).input("shape", {DataType::Int64, {2}});
    model.node("Reshape", {"x", "shape"}, {"y"}).output("y");
    const Tensor x = Random(1).tensor({2000});
    Watched watched(model, {{x.type(), {DataType::Int64, {2}}}});
    EXPECT_THAT(refusal([&] { watched.run({x, list({7, 7})}); }),
                mentions("model.onnx", "'Reshape_y'", "2000", "49"));
    EXPECT_EQ(difference(watched.run({x, list({-1, 40})}), Tensors{x.reshaped({50, 40})}), "");
}

TEST(DataShapes, AnInputIsReadInItsLayoutByLaterStagesToo)
{
    ModelBuilder model;
    model.input("x", floats({1, 2, 1, 2})).input("shape", {DataType::Int64, {1}});
    model.node("Reshape", {"x", "shape"}, {"y"}).output("y");
    const Tensors inputs{row({1, 3, 2, 4}).reshaped({1, 2, 1, 2}), list({4})};
    Job job(load(model), typesOf(inputs), Layout::ChannelsLast,
            {cpuOnly(), std::make_shared<ThreadPool>(1)});
    EXPECT_EQ(difference(job.run(inputs).value_or(Tensors()), Tensors{row({1, 2, 3, 4})}), "");
}

TEST(DataShapes, AnInputWithNoDeclaredShapeTakesAny)
{
    ModelBuilder builder;
    builder.input("x", floats({})).node("Neg", {"x"}, {"y"}).output("y");
    builder.proto()
        .mutable_graph()
        ->mutable_input(0)
        ->mutable_type()
        ->mutable_tensor_type()
        ->clear_shape();
    for (const Shape &shape : {Shape{}, Shape{1, 1, 1}}) {
        EXPECT_EQ(difference(runOnCpu(*load(builder), Tensors{scalar(2).reshaped(shape)}),
                             Tensors{scalar(-2).reshaped(shape)}),
                  "");
    }
}

TEST(Branches, OneThatShapesDecideLeavesASingleGraph)
{
    ModelBuilder model;
    model.input("x", floats({kFreeAxis})).constant("two", whole(2));
    model.node("Size", {"x"}, {"size"}).node("Equal", {"size", "two"}, {"pair"});
    model.node("If", {"pair"}, {"y"}).subgraph("then_branch", branch("Neg", {"x"}));
    model.subgraph("else_branch", branch("Abs", {"x"})).output("y");
    for (const auto &[x, y] : {std::pair{row({1, -2}), row({-1, 2})}, {row({-3}), row({3})}}) {
        const Graph graph = load(model)->toGraph({{x.type()}}, Layout::Model);
        EXPECT_EQ(difference(evaluate(graph, Tensors{x}), Tensors{y}), "");
    }
}

TEST(Branches, NestAndReadFromAnyGraphAroundThem)
{
    ModelBuilder outer;
    outer.node("Neg", {"x"}, {"negated"}).node("If", {"second"}, {"result"});
    outer.subgraph("then_branch", branch("Mul", {"negated", "late"}));
    outer.subgraph("else_branch", ModelBuilder().output("late")).output("result");
    ModelBuilder model;
    model.input("x", floats({2})).input("first", kFlag).input("second", kFlag).output("y");
    model.node("If", {"first"}, {"y"}).subgraph("then_branch", outer);
    model.subgraph("else_branch", branch("ReduceSum", {"x"})).node("Add", {"x", "x"}, {"late"});

    Watched watched(model, {{floats({2}), kFlag, kFlag}});
    const auto differenceFor = [&](bool first, bool second, const Tensor &y) {
        return difference(watched.run({row({1, 2}), truth(first), truth(second)}), Tensors{y});
    };
    EXPECT_EQ(differenceFor(true, true, row({-2, -8})), "");
    EXPECT_EQ(differenceFor(true, false, row({2, 4})), "");
    EXPECT_EQ(differenceFor(false, true, row({3})), "");
}

TEST(Branches, AFixedOneMayStillDependOnData)
{
    ModelBuilder model;
    model.input("x", floats({3})).constant("yes", truth(true)).output("y", DataType::Int64);
    model.node("If", {"yes"}, {"y"}).subgraph("then_branch", branch("NonZero", {"x"}));
    model.subgraph("else_branch", branch("Shape", {"x"}));
    EXPECT_EQ(difference(runOnCpu(*load(model), Tensors{row({5, 0, 6})}),
                         Tensors{list({0, 2}).reshaped({1, 2})}),
              "");
}

TEST(Branches, AreCheckedAtLoadWhetherTakenOrNot)
{
    ModelBuilder model;
    model.input("x", floats({3})).constant("yes", truth(true)).output("y");
    model.node("If", {"yes"}, {"y"}).subgraph("then_branch", branch("Neg", {"x"}));
    model.subgraph("else_branch", branch("Frobnicate", {"ghost"}));
    EXPECT_THAT(refusal([&] { load(model); }), mentions("'ghost'", "'Frobnicate_result'"));
}

TEST(Branches, ThatCannotRunGiveAWarningOrIfBothAnError)
{
    const auto choosing = [](const std::string &inThen, const std::string &inElse) {
        ModelBuilder model;
        model.input("x", floats({2})).input("flag", kFlag).constant("k", row({1, 2, 3}));
        model.node("If", {"flag"}, {"y"}).subgraph("then_branch", branch("Add", {"x", inThen}));
        model.subgraph("else_branch", branch("Mul", {"x", inElse})).output("y");
        return Watched(model, {{floats({2}), kFlag}}).job.warnings();
    };
    EXPECT_THAT(choosing("x", "x"), testing::IsEmpty());
    EXPECT_THAT(choosing("x", "k"),
                testing::ElementsAre(mentions("'If_y'", "else_branch", "'Mul_result'", "[3]")));
    EXPECT_THAT(refusal([&] { choosing("k", "k"); }),
                mentions("neither", "'Add_result'", "'Mul_result'"));
}

TEST(Loops, WhoseBodyCannotRunAreRefusedIfTheyAreSureOfATrip)
{
    const auto looping = [](const std::string &count) {
        ModelBuilder model = loopOver(summingBody().node("Add", {"sum", "k"}, {"go"}), count);
        model.constant("k", row({1, 2, 3})).constant("three", whole(3));
        return Watched(model, {{floats({2}), kCount}}).job.warnings();
    };
    EXPECT_THAT(looping("count"), testing::ElementsAre(mentions("its body", "'Add_go'")));
    EXPECT_THAT(refusal([&] { looping("three"); }), mentions("'Loop_total'", "'Add_go'"));
}

TEST(Loops, OfNoTripsStackWhatTheirBodyWouldGive)
{
    ModelBuilder body;
    body.input("trip", kCount).input("going", kFlag).input("sum", floats({2}));
    body.node("Concat", {"sum", "sum"}, {"pair"}, {{"axis", 0}});
    body.output("going", DataType::Bool).output("sum").output("pair");
    Watched watched(loopOver(body), {{floats({2}), kCount}});
    EXPECT_EQ(watched.run({row({1, 2}), whole(0)})[1].shape(), (Shape{0, 4}));
}

TEST(Loops, DoNotCopyWhatTheyCarryUntouched)
{
    const auto bytesOfTwoTrips = [](const std::string &carried) {
        ModelBuilder body;
        body.input("trip", kCount).input("going", kFlag).input("sum", floats({2}));
        body.node(carried, {"sum"}, {"next"}).output("going", DataType::Bool).output("next");
        ModelBuilder model;
        model.input("x", floats({1 << 16})).input("count", kCount).output("y");
        model.node("Loop", {"count", "", "x"}, {"y"}).subgraph("body", body);
        Watched watched(model, {{floats({1 << 16}), kCount}});
        size_t bytes = 0;
        Observer observer;
        observer.beginPlan = [&, isFirst = true](const Plan &plan) mutable {
            for (const NodeId id : plan.graph().outputs)
                bytes += isFirst ? 0 : plan.graph()[id].type.byteSize();
            isFirst = false;
        };
        watched.job.run(Tensors{Tensor(floats({1 << 16})), whole(2)}, {}, observer);
        return bytes;
    };
    EXPECT_EQ(bytesOfTwoTrips("Neg"), 2 * (sizeof(float) << 16));
    EXPECT_EQ(bytesOfTwoTrips("Identity"), 0);
}

TEST(Loops, PlanTheirBodyOnceAndStackItsOutputs)
{
    Watched watched(countedLoop(), {{floats({2}), kCount}});
    EXPECT_EQ(difference(watched.run({row({1, 2}), whole(3)}),
                         Tensors{row({4, 8}), row({1, 2, 2, 4, 3, 6}).reshaped({3, 2})}),
              "");
    EXPECT_EQ(difference(watched.run({row({1, 2}), whole(0)}),
                         Tensors{row({1, 2}), row({}).reshaped({0, 2})}),
              "");
    EXPECT_EQ(watched.timesPlanned("Add"), 1);
}

TEST(Loops, EndOnTheirCondition)
{
    EXPECT_EQ(difference({{runOnCpu(*load(loopBelow(7)), Tensors{row({1, 2}), whole(0)})[0]}},
                         Tensors{row({4, 8})}),
              "");
}

TEST(Loops, MayCarryAValueThatGrowsButNotStackIt)
{
    const auto growing = [](bool stacked) {
        ModelBuilder body;
        body.input("trip", kCount).input("going", kFlag).input("sum", floats({kFreeAxis}));
        body.node("Concat", {"sum", "x"}, {"next"}, {{"axis", 0}});
        return loopOver(body.output("going").output("next").output(stacked ? "next" : "x"));
    };
    const Tensors inputs{row({1, 2}), whole(2)};
    EXPECT_EQ(difference({{runOnCpu(*load(growing(false)), inputs)[0]}},
                         Tensors{row({1, 2, 1, 2, 1, 2})}),
              "");
    EXPECT_THAT(refusal([&] { runOnCpu(*load(growing(true)), inputs); }),
                mentions("'Loop_total'", "float32[4]", "float32[6]"));
}

TEST(Loops, AreRefusedPastTheLimitAtOnceWhereThatIsKnown)
{
    const Tensors inputs{row({0, 0}), whole(INT64_MAX)};
    EXPECT_THAT(refusal([&] { Watched(countedLoop(""), typesOf(inputs)); }),
                mentions("'Loop_total'", "never ends"));
    EXPECT_THAT(refusal([&] { runOnCpu(*load(countedLoop()), inputs); }),
                mentions("'Loop_total'", "9223372036854775807", "max-loop-trips"));
    EXPECT_THAT(refusal([&] { runOnCpu(*load(loopBelow(1), {.loopTrips = 50}), inputs); }),
                mentions("'Loop_total'", "50 loop trips"));
}

TEST(Loops, GetTheirWholeLimitInEachRun)
{
    Watched watched(countedLoop(), {{floats({2}), kCount}}, {.loopTrips = 5});
    for (int run = 0; run < 3; ++run)
        EXPECT_EQ(watched.run({row({1, 1}), whole(5)})[1].shape(), (Shape{5, 2}));
}

TEST(Loops, AreInterruptedByAStop)
{
    Watched watched(loopBelow(1), {{floats({2}), kCount}}, {.loopTrips = INT32_MAX});
    std::stop_source stop;
    int plans = 0;
    const Observer observer{.beginPlan = [&](const Plan &) {
        if (++plans == 20)
            stop.request_stop();
    }};
    EXPECT_FALSE(watched.job.run(Tensors{row({0, 0}), whole(0)}, stop.get_token(), observer));
    EXPECT_EQ(plans, 20);
    EXPECT_EQ(watched.run({row({1, 1}), whole(0)}).size(), 2u);
}

TEST(Loops, ScanHonoursAxesAndDirections)
{
    ModelBuilder body;
    body.input("sum", floats({2})).input("column", floats({2}));
    body.node("Add", {"sum", "column"}, {"next"}).output("next").output("next");
    ModelBuilder model;
    model.input("x", floats({2, 3})).constant("start", row({0, 0})).output("total").output("sums");
    model.node("Scan", {"start", "x"}, {"total", "sums"},
               {{"num_scan_inputs", 1},
                {"scan_input_axes", Shape{-1}},
                {"scan_input_directions", Shape{1}},
                {"scan_output_axes", Shape{1}},
                {"scan_output_directions", Shape{1}}});
    EXPECT_EQ(difference(runOnCpu(*load(model.subgraph("body", body)),
                                  Tensors{row({1, 2, 3, 4, 5, 6}).reshaped({2, 3})}),
                         Tensors{row({6, 15}), row({6, 5, 3, 15, 11, 6}).reshaped({2, 3})}),
              "");
}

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

TEST(ModelLimits, SubgraphsNestOnlySoDeep)
{
    const auto nested = [](int depth) {
        ModelBuilder graph = branch("Neg", {"x"});
        for (int level = 0; level < depth; ++level) {
            ModelBuilder outer;
            outer.node("If", {"flag"}, {"result"}).subgraph("then_branch", graph);
            graph = std::move(outer.subgraph("else_branch", branch("Abs", {"x"})).output("result"));
        }
        return std::move(graph.input("x", floats({1})).input("flag", kFlag));
    };
    const Tensors inputs{row({2}), truth(true)};
    EXPECT_EQ(
        difference(
            runOnCpu(*load(nested(kDeepestNesting), {.subgraphDepth = kDeepestNesting}), inputs),
            Tensors{row({-2})}),
        "");
    for (const int depth : {65, 150})
        EXPECT_THAT(refusal([&] { load(nested(depth)); }),
                    mentions("depth limit of 64", "max-subgraph-depth"));
}

TEST(ModelLimits, MemoryCountsWhatIsHeldAtOnce)
{
    const auto withLimit = [](int megabytes) {
        ModelBuilder model;
        model.input("x", floats({1 << 18})).output("y");
        std::vector<std::string> parts;
        for (const char *type : {"Sin", "Cos", "Tanh", "Exp", "Abs", "Erf"})
            model.node(type, {"x"}, {parts.emplace_back(type)});
        const auto loaded = load(model.node("Max", parts, {"y"}), {.memoryMb = megabytes});
        const size_t before = loaded->budget().used();
        runOnCpu(*loaded, Tensors{Tensor(floats({1 << 18}))});
        EXPECT_EQ(loaded->budget().used(), before);
    };
    withLimit(16);
    EXPECT_THAT(refusal([&] { withLimit(2); }), mentions("limit is 2 MiB", "max-memory-mb"));
}

TEST(ModelLimits, ASizeFromTheDataIsHeldToThem)
{
    ModelBuilder model;
    model.input("shape", {DataType::Int64, {1}})
        .node("ConstantOfShape", {"shape"}, {"y"})
        .output("y");
    const auto loaded = load(model, {.tensorMb = 1});
    EXPECT_EQ(runOnCpu(*loaded, Tensors{list({1 << 18})})[0].count(), 1 << 18);
    EXPECT_THAT(refusal([&] { runOnCpu(*loaded, Tensors{list({(1 << 18) + 1})}); }),
                mentions("'ConstantOfShape_y'", "takes 2 MiB", "max-tensor-mb"));
}

TEST(ModelLimits, SizeCountsExternalWeights)
{
    const ScratchFolder folder;
    folder.write("weights.bin", std::string(2 << 20, '\0'));
    const auto file = ModelBuilder()
                          .externalConstant("w", floats({1 << 19}), "weights.bin")
                          .output("w")
                          .save(folder.path() / "net.onnx");
    EXPECT_EQ(Model(file, {.modelMb = 3}).outputs().size(), 1u);
    EXPECT_THAT(refusal([&] { const Model model(file, {.modelMb = 2}); }),
                mentions("max-model-mb"));
}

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

class FeedbackPairs : public testing::Test {
protected:
    FeedbackPairs()
    {
        ModelBuilder builder;
        builder.input("h:0", floats({2, kFreeAxis}))
            .input("h", floats({kFreeAxis}))
            .input("n", kCount);
        builder.node("Neg", {"h:0"}, {"out:0"}).output("out:0").output("n", DataType::Int64);
        builder.proto()
            .mutable_graph()
            ->mutable_input(0)
            ->mutable_type()
            ->mutable_tensor_type()
            ->mutable_shape()
            ->mutable_dim(1)
            ->set_dim_param("h_0");
        model = load(builder);
    }

    std::shared_ptr<const Model> model;
};

TEST_F(FeedbackPairs, MayHaveColonsInNamesAndSpacesAround)
{
    for (const char *pairs : {"out:0:h:0,n:n", " n : n , out:0 : h:0 ,"})
        EXPECT_EQ(toString(Feedback(*model, pairs).streamInputs()), "h float32[-1]");
}

TEST_F(FeedbackPairs, SizeTheStateByTheNamesOfItsAxes)
{
    EXPECT_EQ(Feedback(*model, "out:0:h:0").complete(std::vector{floats({7}), kCount})[0].shape,
              (Shape{2, 7}));
}

TEST_F(FeedbackPairs, ThatDoNotFitAreRefusedWithTheModelsNames)
{
    const auto refused = [&](const char *pairs) {
        return refusal([&] { Feedback(*model, pairs); });
    };
    EXPECT_THAT(refused("state:h"), mentions("no output 'state'", "out:0 float32"));
    EXPECT_THAT(refused("n:count"), mentions("no input 'count'", "h:0 float32[2,-1]"));
    EXPECT_THAT(refused("n"), mentions("output:input"));
    EXPECT_THAT(refused("n:h"), mentions("n int64[]", "does not fit", "h float32[-1]"));
    EXPECT_THAT(refused("n:n,n:n"), mentions("'n' is fed twice"));
}

} // namespace
} // namespace onnxinfer::test
