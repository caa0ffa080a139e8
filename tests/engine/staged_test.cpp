// Models whose shapes or course depend on their data.
#include "tests/engine/staging.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

/// `positive` is the elements of x above zero.
ModelBuilder filter(int64_t length)
{
    ModelBuilder model;
    model.input("x", floats({length})).constant("zero", scalar(0));
    model.node("Greater", {"x", "zero"}, {"mask"}).node("Compress", {"x", "mask"}, {"positive"});
    return model;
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

} // namespace
} // namespace onnxinfer::test
