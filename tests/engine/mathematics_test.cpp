// Indexing, selection and mathematics: what ONNX's backend suites leave untested.
#include "tests/engine/harness.h"
#include "tests/support/refusal.h"

#include <cmath>
#include <limits>

namespace onnxinfer::test {
namespace {

using namespace std::string_literals;

constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
constexpr float kEndless = std::numeric_limits<float>::infinity();

template <typename T = float>
Tensor filled(const Shape &shape, const std::vector<T> &values)
{
    return Tensor::of<T>(shape, values);
}

Tensor randomIndices(Random &random, const Shape &shape, int64_t length)
{
    Tensor indices({DataType::Int64, shape});
    for (int64_t &index : indices.values<int64_t>())
        index = random.between(-length, length - 1);
    return indices;
}

/// One node and its inputs.
struct Trial {
    std::string type;
    Tensors inputs;
    std::vector<ModelBuilder::Attribute> attributes = {};
    int opset = 29;

    /// The inputs from `firstConstant` on are in the file.
    std::shared_ptr<const OnnxModel> model(size_t firstConstant,
                                           const std::vector<DataType> &results) const
    {
        ModelBuilder builder(opset);
        std::vector<std::string> names;
        for (const Tensor &input : inputs) {
            const std::string &name = names.emplace_back(fmt::format("x{}", names.size()));
            if (names.size() > firstConstant)
                builder.constant(name, input);
            else
                builder.input(name, input.type());
        }
        std::vector<std::string> outputs;
        for (const DataType element : results)
            builder.output(outputs.emplace_back(fmt::format("y{}", outputs.size())), element);
        return load(builder.node(type, names, outputs, attributes));
    }

    /// On both kinds of kernel, with any number of the inputs constant.
    void gives(const Tensors &expected) const
    {
        std::vector<DataType> results;
        for (const Tensor &tensor : expected)
            results.push_back(tensor.element());
        for (size_t live = 0; live <= inputs.size(); ++live) {
            const auto loaded = model(live, results);
            for (const auto run : {runOnReference, runOnCpu}) {
                EXPECT_EQ(
                    difference(run(*loaded, std::span(inputs).first(live)), expected, {1e-5, 1e-6}),
                    "")
                    << type << " of " << live << " computed inputs";
            }
        }
    }

    void agreesWithReference(const std::vector<DataType> &results = {DataType::Float32}) const
    {
        const auto loaded = model(inputs.size(), results);
        EXPECT_EQ(
            difference(runOnCpu(*loaded, inputs), runOnReference(*loaded, inputs), {1e-4, 1e-5}),
            "")
            << type << " of " << toString(inputs[0].type());
    }

    std::string complaint() const
    {
        return refusal([&] { runOnCpu(*model(inputs.size(), {DataType::Float32}), inputs); });
    }
};

TEST(Indexing, ElementIndicesMayCoverPartOfTheData)
{
    const Tensor data = filled({2, 3}, {1, 2, 3, 4, 5, 6});
    const Tensor indices = filled<int32_t>({1, 2}, {-1, 0});
    Trial{"GatherElements", {data, indices}}.gives({filled({1, 2}, {4, 2})});
    Trial{"ScatterElements", {data, indices, filled({1, 2}, {8, 9})}}.gives(
        {filled({2, 3}, {1, 9, 3, 8, 5, 6})});
}

TEST(Indexing, AnAssignmentToASliceNeedsNoScatter)
{
    const Tensor data = filled({2, 3}, {1, 2, 3, 4, 5, 6});
    const Tensor updates = filled({2}, {8, 9});
    const Trial column{"ScatterND", {data, filled<int64_t>({2, 2}, {0, 1, 1, 1}), updates}};
    column.gives({filled({2, 3}, {1, 8, 3, 4, 9, 6})});
    for (const Node &node : optimised(*column.model(1, {DataType::Float32})).nodes)
        EXPECT_NE(node.op.name(), "Scatter");

    // The corners of a box, around elements out of order.
    Trial{"ScatterND",
          {filled({4}, {0, 0, 0, 0}), filled<int64_t>({4, 1}, {0, 2, 1, 3}),
           filled({4}, {1, 2, 3, 4})}}
        .gives({filled({4}, {1, 3, 2, 4})});
}

TEST(Indexing, AMeanOfIntegersRoundsDownAndCannotOverflow)
{
    Trial{"ScatterElements",
          {list({INT64_MAX, -1, 7}), list({0, 0, 1}), list({INT64_MAX, INT64_MAX - 1, -2})},
          {{"reduction", "mean"s}}}
        .gives({list({INT64_MAX - 1, -2, 7})});
}

TEST(Indexing, AnIndexOutOfRangeIsRefusedInTheRun)
{
    const Tensor data = filled({2, 2}, {1, 2, 3, 4});
    for (const int64_t bad : Shape{2, -3, INT64_MAX, INT64_MIN}) {
        const Tensor indices = filled<int64_t>({1, 2}, {0, bad});
        for (const Trial &node :
             {Trial{"Gather", {data, indices}}, Trial{"GatherElements", {data, indices}},
              Trial{"GatherND", {data, indices}},
              Trial{"ScatterND", {data, indices, filled({1}, {0})}},
              Trial{"ScatterElements", {data, indices, filled({1, 2}, {0, 0})}}})
            EXPECT_THAT(node.complaint(), mentions(node.type, std::to_string(bad), "length 2"));
    }
}

TEST(Indexing, OldOpsetsKeepTheirMeanings)
{
    const Tensor x = filled({1, 2, 2}, {1, 4, 3, 2});
    Trial{"Hardmax", {x}, {}, 11}.gives({filled({1, 2, 2}, {0, 1, 0, 0})});
    Trial{"Hardmax", {x}, {}, 13}.gives({filled({1, 2, 2}, {0, 1, 1, 0})});
    const Tensors hot{list({-1}), list({2}), filled({2}, {0, 1})};
    Trial{"OneHot", hot, {}, 9}.gives({filled({1, 2}, {0, 0})});
    Trial{"OneHot", hot, {}, 11}.gives({filled({1, 2}, {0, 1})});
    Trial{"TopK", {x}, {{"k", int64_t{1}}}, 1}.gives(
        {filled({1, 2, 1}, {4, 3}), filled<int64_t>({1, 2, 1}, {1, 0})});
    Trial{"Tile", {filled({2, 1}, {1, 2}), scalar(2), scalar(1)}, {}, 1}.gives(
        {filled({2, 2}, {1, 1, 2, 2})});
    Trial{"Cast", {scalar(2.5f)}, {{"to", "INT32"s}}, 1}.gives({filled<int32_t>({}, {2})});
    Trial{"ConstantFill",
          {list({2})},
          {{"input_as_shape", int64_t{1}}, {"extra_shape", Shape{1}}, {"value", 3.0f}},
          1}
        .gives({filled({2, 1}, {3, 3})});
}

TEST(Ranking, NanIsLargestAndZerosAreEqual)
{
    const Tensor x = filled({6}, {-0.0f, kEndless, -kNotANumber, 0, kNotANumber, -kEndless});
    Trial{"TopK", {x, list({5})}}.gives(
        {filled({5}, {kNotANumber, kNotANumber, kEndless, 0, 0}), list({2, 4, 1, 0, 3})});
    Trial{"ArgMax", {x}}.gives({list({2})});
    Trial{"ArgMin", {x}}.gives({list({5})});
    Trial{"ArgMax", {x.reshaped({3, 2})}}.gives({filled<int64_t>({1, 2}, {1, 0})});
}

TEST(Filtering, SuppressionIsGreedyAmongManyBoxes)
{
    // Each overlaps its neighbours by a third, and the scores rise.
    constexpr int64_t count = 101;
    std::vector<float> boxes;
    std::vector<float> scores;
    Shape expected;
    for (int64_t i = 0; i < count; ++i) {
        boxes.insert(boxes.end(), {0, float(i), 1, float(i + 2)});
        scores.push_back(i == 1 ? kNotANumber : float(i));
        if (i % 2 == 0 && i > 10)
            expected.insert(expected.begin(), {0, 0, i});
    }
    Trial{"NonMaxSuppression",
          {filled({1, count, 4}, boxes), filled({1, 1, count}, scores), list({INT64_MAX}),
           scalar(0.3f), scalar(10)}}
        .gives({filled<int64_t>({std::ssize(expected) / 3, 3}, expected)});
}

TEST(Filtering, NothingFoundGivesEmptyTensorsThatStillCompute)
{
    const Tensor none(floats({0}));
    Trial{"NonZero", {filled({1, 2}, {0, -0.0f})}}.gives({Tensor({DataType::Int64, {2, 0}})});
    Trial{"Unique", {none}}.gives({none, list({}), list({}), list({})});
    Trial{"MatMul", {Tensor(floats({1, 0, 2})), filled({2, 1}, {1, 2})}}.gives(
        {Tensor(floats({1, 0, 1}))});
    Trial{"MatMul", {Tensor(floats({1, 0})), Tensor(floats({0, 2}))}}.gives(
        {filled({1, 2}, {0, 0})});
}

TEST(Filtering, NansAreOneUniqueValue)
{
    Trial{"Unique", {filled({4}, {kNotANumber, 2, kNotANumber, 1})}}.gives(
        {filled({3}, {1, 2, kNotANumber}), list({3, 1, 0}), list({2, 1, 2, 0}), list({1, 1, 2})});
}

TEST(Mathematics, EinsumTakesDiagonalsBroadcastsAndChains)
{
    const Tensor m = filled({2, 2}, {1, 2, 3, 4});
    const auto einsum = [](const std::string &equation, const Tensors &inputs) {
        return Trial{"Einsum", inputs, {{"equation", equation}}};
    };
    einsum("ii", {m}).gives({scalar(5)});
    einsum("aB", {m}).gives({filled({2, 2}, {1, 3, 2, 4})});
    einsum("ij,jk,kk->i", {m, m, m}).gives({filled({2}, {47, 103})});
    einsum("...j, ...j -> ...", {m, filled({1, 2}, {1, 10})}).gives({filled({2}, {21, 43})});
    einsum("ij,j", {m, filled({1}, {2})}).gives({filled({2}, {6, 14})});

    EXPECT_THAT(einsum("ijk", {m}).complaint(), mentions("'ijk'", "[2,2]"));
    EXPECT_THAT(einsum("ij,jk", {m}).complaint(), mentions("'ij,jk'", "1 inputs"));
    EXPECT_THAT(einsum("ij->ii", {m}).complaint(), mentions("'i'", "repeated"));
    EXPECT_THAT(einsum("......", {m}).complaint(), mentions("at most one"));
    EXPECT_THAT(einsum("ij,j", {m, filled({3}, {1, 2, 3})}).complaint(),
                mentions("[3]", "length 2"));
}

TEST(Mathematics, ExtremesStayDefined)
{
    Trial{"ReduceLogSumExp",
          {filled({3, 2}, {1000, 1000, -kEndless, -kEndless, kEndless, 0}), list({1})}}
        .gives({filled({3, 1}, {1000 + std::log(2.0f), -kEndless, kEndless})});
    Trial{"ReduceL2", {list({3, -4})}}.gives({list({5})});
    Trial{"Det", {filled({2, 2, 2}, {0, 1, 1, 0, 1, 2, 2, 4})}}.gives({filled({2}, {-1, 0})});
    const Tensors shifts{list({-8, -8, 8, 1}), list({1, 64, -1, 63})};
    Trial{"BitShift", shifts, {{"direction", "RIGHT"s}}}.gives({list({-4, -1, 0, 0})});
    Trial{"BitShift", shifts, {{"direction", "LEFT"s}}}.gives({list({-16, 0, 0, INT64_MIN})});
}

TEST(Mathematics, WhatDoesNotFitIsRefusedWithItsShapes)
{
    const Tensor x(floats({2, 3}));
    const auto expect = [](const Trial &node, const char *words) {
        EXPECT_THAT(node.complaint(), mentions(node.type, words));
    };
    expect({"TopK", {x, list({4})}}, "4 along axis 1 of [2,3]");
    expect({"GatherElements", {x, list({0})}}, "[1] do not fit its data [2,3]");
    expect({"GatherND", {x, list({0, 0, 0})}}, "[3] do not fit its data [2,3]");
    expect({"ScatterND", {x, list({0}), x}}, "updates of [3], not [2,3]");
    expect({"ScatterND", {x, list({0}), Tensor(floats({3}))}, {{"reduction", "xor"s}}}, "'xor'");
    expect({"NonMaxSuppression", {x, x}}, "[2,3] and [2,3]");
    expect({"OneHot", {list({0}), list({-1}), filled({2}, {0, 1})}}, "depth is -1");
    expect({"Det", {x}}, "square matrices, but gets [2,3]");
    expect({"BitwiseAnd", {x, x}}, "integers, but gets float32");
    expect({"SwiGLU", {x, scalar(1)}}, "[2,3] and []");
    expect({"Pack", {x}, {{"radix", int64_t{3}}, {"group_size", int64_t{INT64_MAX}}}},
           "below 2^63");
    expect({"Constant", {}, {{"value_string", "cat"s}}}, "strings");
    expect({"ATen", {x}, {{"operator", "roll"s}}}, "PyTorch");
}

TEST(SelectionKernels, AgreeWithTheReference)
{
    Random random(1);
    for (int round = 0; round < 60; ++round) {
        Shape shape{random.between(1, 3), random.between(1, 9), random.between(1, 20)};
        shape[random.between(0, 2)] = random.pick({1, 16, 67, 530});
        const int64_t axis = random.between(0, 2);
        const ModelBuilder::Attribute along{"axis", axis};
        const Tensor x = random.tensor(shape, -4, 4);
        const Tensor ties = x.as(DataType::Int8).as(DataType::Float32);

        Trial{random.pick({"ArgMax", "ArgMin"}), {ties}, {along}}.agreesWithReference(
            {DataType::Int64});
        Trial{"TopK",
              {ties, list({random.between(0, shape[axis] / 4 + 1)})},
              {along, {"largest", random.between(0, 1)}}}
            .agreesWithReference({DataType::Float32, DataType::Int64});
        Trial{"Softmax", {x}, {along}}.agreesWithReference();
        Trial{random.pick({"ReduceMean", "ReduceMin", "ReduceMax"}),
              {x, list(random.pick({Shape{axis}, Shape{0, 2}}))}}
            .agreesWithReference();

        const DataType element =
            random.pick({DataType::Float32, DataType::Int64, DataType::Int32, DataType::UInt8});
        const Tensor data = ties.as(element);
        Shape picks = shape;
        picks[axis] = random.between(1, 5);
        const Tensor indices = randomIndices(random, picks, shape[axis]);
        Trial{"Gather", {data, randomIndices(random, {2, 3}, shape[axis])}, {along}}
            .agreesWithReference({element});
        Trial{"GatherElements", {data, indices}, {along}}.agreesWithReference({element});
        Trial{"ScatterElements", {data, indices, random.tensor(picks, 0, 99).as(element)}, {along}}
            .agreesWithReference({element});

        shape[axis] = 1;
        const Tensor other = random.tensor(shape, -4, 4).as(DataType::Int8).as(element);
        Trial{random.pick({"Equal", "Less", "GreaterOrEqual"}), {data, other}}.agreesWithReference(
            {DataType::Bool});
        Trial{random.pick({"Add", "Sub", "Mul", "Div", "Min", "Max", "Mod"}), {other, data}}
            .agreesWithReference({element});
        Trial{"Where", {ties.as(DataType::Bool), other, data}}.agreesWithReference({element});
    }
}

} // namespace
} // namespace onnxinfer::test
