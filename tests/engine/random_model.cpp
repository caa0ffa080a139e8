#include "tests/engine/random_model.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace onnxinfer::test {
namespace {

std::string describe(const ModelBuilder::Attribute &attribute)
{
    if (const auto *values = std::get_if<Shape>(&attribute.value))
        return fmt::format(" {}={}", attribute.name, toString(*values));
    if (const auto *value = std::get_if<int64_t>(&attribute.value))
        return fmt::format(" {}={}", attribute.name, *value);
    const auto *text = std::get_if<std::string>(&attribute.value);
    return fmt::format(" {}={}", attribute.name, text ? *text : "...");
}

Shape with(Shape shape, int64_t axis, int64_t length)
{
    shape[axis] = length;
    return shape;
}

Shape joined(Shape first, const Shape &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

} // namespace

std::string RandomModel::newName()
{
    return fmt::format("v{}", names_++);
}

Value RandomModel::node(const std::string &type, const std::vector<Value> &inputs,
                        const Shape &shape, const Attributes &attributes)
{
    Value result{newName(), shape};
    listing_ += fmt::format("{}{} = {}", result.name, toString(shape), type);
    std::vector<std::string> names;
    for (const Value &input : inputs)
        listing_ += fmt::format(" {}{}", names.emplace_back(input.name), toString(input.shape));
    for (const ModelBuilder::Attribute &attribute : attributes)
        listing_ += describe(attribute);
    listing_ += '\n';
    builder_.node(type, names, {result.name}, attributes);
    return result;
}

Value RandomModel::constant(const Tensor &values)
{
    Value result{newName(), values.shape()};
    if (values.element() == DataType::Int64)
        listing_ += fmt::format("{} = {}\n", result.name, toString(values.toVector<int64_t>()));
    builder_.constant(result.name, values);
    return result;
}

Value RandomModel::weights(const Shape &shape, int64_t terms)
{
    const float bound = 1.5f / std::sqrt(static_cast<float>(terms));
    return constant(random.tensor(shape, -bound, bound));
}

int64_t RandomModel::channels()
{
    return random.pick({1, 2, 3, 4, 7, 8, 9, 12, 15, 16, 17, 24, 33});
}

Value RandomModel::input(const Shape &shape)
{
    const Value &value = values_.emplace_back(Value{newName(), shape});
    builder_.input(value.name, floats(shape));
    listing_ += fmt::format("{}{} = input\n", value.name, toString(shape));
    return value;
}

Value RandomModel::image()
{
    Shape shape{random.pick({1, 1, 1, 2}), channels()};
    const int spatial = random.pick({1, 2, 2, 2, 2, 2, 2, 2, 2, 3});
    for (int axis = 0; axis < spatial; ++axis)
        shape.push_back(random.between(1, spatial == 3 ? 4 : 11));
    return input(shape);
}

Value RandomModel::anyInput()
{
    Shape shape(random.pick({1, 2, 3, 4, 4, 4, 5}));
    for (int64_t &length : shape)
        length = random.between(1, 4);
    for (int wide = 0; wide < 2; ++wide) {
        const int64_t axis = random.between(0, std::ssize(shape) - 1);
        shape[axis] = channels();
    }
    return input(shape);
}

void RandomModel::output(const Value &value)
{
    builder_.output(value.name, floats(value.shape));
    listing_ += fmt::format("output {}\n", value.name);
}

std::optional<Value> RandomModel::earlier(const std::function<bool(const Shape &)> &suits)
{
    std::optional<Value> chosen;
    int64_t seen = 0;
    for (const Value &value : values_) {
        if (suits(value.shape) && random.oneIn(++seen))
            chosen = value;
    }
    return chosen;
}

Value RandomModel::operand(const Shape &shape)
{
    const auto known = earlier([&](const Shape &other) { return other == shape; });
    if (known && !random.oneIn(4))
        return *known;
    return random.oneIn(2) ? constant(random.tensor(shape)) : input(shape);
}

RandomModel::Window RandomModel::window(const Value &x, bool pooling)
{
    const bool ceiling = pooling && random.oneIn(3);
    const bool automatic = !ceiling && random.oneIn(6);
    // Square windows have kernels of their own.
    const bool square = !random.oneIn(3);
    Window result{.outputShape = {x.shape[0], x.shape[1]}};
    Shape strides;
    Shape dilations;
    Shape before;
    Shape after;
    for (const int64_t length : std::span(x.shape).subspan(2)) {
        const bool repeats = square && !strides.empty();
        const int64_t size = repeats ? result.kernel[0] : random.pick({1, 1, 2, 3, 3, 3, 5});
        const int64_t stride = repeats ? strides[0] : random.pick({1, 1, 1, 2, 2, 3});
        // A pool has no value where its taps straddle the input.
        const int64_t dilation = pooling && length < 3 ? 1 : random.pick({1, 1, 1, 1, 2, 3});
        const int64_t extent = (size - 1) * dilation + 1;
        const int64_t mostPadding = !pooling && random.oneIn(12) ? extent : extent - 1;
        before.push_back(random.between(0, mostPadding));
        after.push_back(std::max(random.between(0, mostPadding), extent - length - before.back()));

        const int64_t room = length + before.back() + after.back() - extent;
        int64_t places = (room + (ceiling ? stride - 1 : 0)) / stride + 1;
        if (ceiling && (places - 1) * stride >= length + before.back())
            --places;
        result.outputShape.push_back(automatic ? (length + stride - 1) / stride : places);
        result.kernel.push_back(size);
        strides.push_back(stride);
        dilations.push_back(dilation);
    }
    result.attributes = {
        {"kernel_shape", result.kernel}, {"strides", strides}, {"dilations", dilations}};
    if (automatic)
        result.attributes.push_back({"auto_pad", random.pick({"SAME_UPPER", "SAME_LOWER"})});
    else
        result.attributes.push_back({"pads", joined(before, after)});
    if (ceiling)
        result.attributes.push_back({"ceil_mode", 1});
    return result;
}

int64_t RandomModel::groupsOf(int64_t channels)
{
    return random.pick<int64_t>({1, 1, channels, std::gcd(channels, random.between(2, 4))});
}

Value RandomModel::convolve(const Value &x, int64_t filters, int64_t groups, Window window)
{
    const Shape shape = joined({filters, x.shape[1] / groups}, window.kernel);
    std::vector inputs{x, weights(shape, elementCount(shape) / filters)};
    if (!random.oneIn(4))
        inputs.push_back(weights({filters}, 1));
    window.attributes.push_back({"group", groups});
    return node("Conv", inputs, with(window.outputShape, 1, filters), window.attributes);
}

Value RandomModel::conv(const Value &x)
{
    if (x.rank() < 3)
        return x;
    const int64_t groups = groupsOf(x.shape[1]);
    const int64_t filters = groups == 1 ? channels() : groups * random.pick({1, 1, 1, 2, 3});
    return convolve(x, filters, groups, window(x, false));
}

Value RandomModel::sameConv(const Value &x, int64_t filters)
{
    if (x.rank() < 3)
        return x;
    const int64_t size = random.pick({1, 3});
    const int64_t groups = groupsOf(std::gcd(x.shape[1], filters));
    return convolve(
        x, filters, groups,
        {Shape(x.rank() - 2, size), x.shape, {{"pads", Shape(2 * (x.rank() - 2), size / 2)}}});
}

Value RandomModel::batchNorm(const Value &x)
{
    if (x.rank() < 2)
        return x;
    const Shape each{x.shape[1]};
    return node("BatchNormalization",
                {x, weights(each, 1), weights(each, 1), weights(each, 1),
                 constant(random.tensor(each, 0.5f, 2))},
                x.shape);
}

Value RandomModel::activation(const Value &x)
{
    if (random.oneIn(5))
        return node("Clip", {x, constant(scalar(-0.5f)), constant(scalar(2))}, x.shape);
    if (random.oneIn(4))
        return node("Mul", {x, node(random.pick({"Sigmoid", "HardSigmoid"}), {x}, x.shape)},
                    x.shape);
    return node(random.pick({"Relu", "Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish",
                             "HardSigmoid", "Elu", "Selu", "Softplus", "Mish", "Erf", "Abs", "Neg",
                             "Identity"}),
                {x}, x.shape);
}

Value RandomModel::pool(const Value &x)
{
    if (x.rank() < 3)
        return x;
    Window chosen = window(x, true);
    if (random.oneIn(2))
        return node("MaxPool", {x}, chosen.outputShape, chosen.attributes);
    chosen.attributes.push_back({"count_include_pad", random.between(0, 1)});
    return node("AveragePool", {x}, chosen.outputShape, chosen.attributes);
}

Value RandomModel::resize(const Value &x)
{
    if (x.rank() < 3 || x.rank() > 4)
        return x;
    Shape shape = x.shape;
    std::vector<float> scales(x.rank(), 1);
    for (int64_t axis = random.oneIn(10) ? 1 : 2; axis < x.rank(); ++axis) {
        scales[axis] = random.pick({shape[axis] > 1 ? 0.5f : 3, 1.0f, 1.25f, 2.0f, 2.0f});
        shape[axis] = static_cast<int64_t>(static_cast<float>(shape[axis]) * scales[axis]);
    }
    const Attributes attributes{
        {"mode", random.pick({"nearest", "nearest", "linear", "linear", "cubic"})},
        {"nearest_mode", random.pick({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
        {"coordinate_transformation_mode",
         random.pick({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric"})},
    };
    if (random.oneIn(2))
        return node("Resize", {x, {}, {}, constant(list(shape))}, shape, attributes);
    return node("Resize", {x, {}, constant(Tensor::of({x.rank()}, scales))}, shape, attributes);
}

Value RandomModel::matMul(const Value &x)
{
    if (x.rank() < 2)
        return x;
    const int64_t depth = x.shape.back();
    const int64_t columns = channels();
    const Shape shape = with(x.shape, x.rank() - 1, columns);
    if (x.rank() == 2 && random.oneIn(2))
        return node("Gemm", {x, weights({columns, depth}, depth), operand({columns})}, shape,
                    {{"transB", 1}, {"alpha", random.pick({1.0f, 0.5f})}});
    if (random.oneIn(3))
        return node("MatMul", {x, weights({depth, columns}, depth)}, shape);

    Shape right = with(shape, x.rank() - 2, depth);
    Shape product = shape;
    for (int64_t axis = 0; axis < x.rank() - 2; ++axis) {
        if (random.oneIn(3))
            right[axis] = right[axis] == 1 ? 2 : 1;
        product[axis] = std::max(product[axis], right[axis]);
    }
    const Value sums = node("MatMul", {x, operand(right)}, product);
    return node("Div", {sums, constant(scalar(static_cast<float>(depth)))}, product);
}

Value RandomModel::reduce(const Value &x)
{
    if (x.rank() >= 3 && random.oneIn(5))
        return node(random.pick({"GlobalAveragePool", "GlobalMaxPool"}), {x},
                    joined({x.shape[0], x.shape[1]}, Shape(x.rank() - 2, 1)));
    const int64_t certain = random.between(0, x.rank() - 1);
    Shape axes;
    Shape kept;
    Shape shape = x.shape;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
        if (axis == certain || random.oneIn(3)) {
            axes.push_back(random.oneIn(2) ? axis : axis - x.rank());
            shape[axis] = 1;
        } else {
            kept.push_back(shape[axis]);
        }
    }
    const bool keepsAxes = kept.empty() || random.oneIn(2);
    const bool few = elementCount(x.shape) / elementCount(shape) <= 64;
    const char *type = random.pick(
        {"ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", few ? "ReduceSum" : "ReduceMean"});
    return node(type, {x, constant(list(axes))}, keepsAxes ? shape : kept,
                {{"keepdims", int64_t{keepsAxes}}});
}

Value RandomModel::softmax(const Value &x)
{
    const int64_t axis = random.oneIn(2) ? -1 : random.between(0, x.rank() - 1);
    return node(random.pick({"Softmax", "Softmax", "LogSoftmax"}), {x}, x.shape, {{"axis", axis}});
}

Value RandomModel::arithmetic(const Value &x)
{
    const std::string type =
        random.pick({"Add", "Add", "Sub", "Mul", "Div", "Min", "Max", "PRelu"});
    Shape other = x.shape;
    Shape shape = x.shape;
    if (!random.oneIn(3)) {
        for (int64_t axis = 0; axis < x.rank(); ++axis) {
            if (random.oneIn(2))
                other[axis] = other[axis] == 1 && type != "PRelu" && random.oneIn(3) ? 3 : 1;
            shape[axis] = std::max(shape[axis], other[axis]);
        }
        while (!other.empty() && other[0] == 1 && !random.oneIn(3))
            other.erase(other.begin());
    }
    Value y = operand(other);
    if (type == "Div")
        y = node("Add", {node("Abs", {y}, other), constant(scalar(0.5f))}, other);
    const bool swapped = type != "Div" && type != "PRelu" && random.oneIn(2);
    return node(type, {swapped ? y : x, swapped ? x : y}, shape);
}

Value RandomModel::concatAlong(const Value &x, int64_t axis)
{
    const auto fitsBeside = [&](const Shape &other) {
        return other.size() == x.shape.size() && with(other, axis, x.shape[axis]) == x.shape;
    };
    std::vector parts{x};
    Shape shape = x.shape;
    for (int64_t more = random.between(1, 3); more > 0; --more) {
        std::optional<Value> part = earlier(fitsBeside);
        if (!part || random.oneIn(3))
            part = activation(operand(with(x.shape, axis, random.pick({1, 2, 8, 9}))));
        shape[axis] += part->shape[axis];
        parts.insert(parts.begin() + random.between(0, std::ssize(parts)), *part);
    }
    return node("Concat", parts, shape, {{"axis", axis}});
}

Value RandomModel::concat(const Value &x)
{
    return concatAlong(x, random.between(0, x.rank() - 1));
}

Value RandomModel::slice(const Value &x)
{
    Shape shape = x.shape;
    Shape starts(x.rank(), 0);
    Shape ends = x.shape;
    Shape steps(x.rank(), 1);
    for (int64_t cuts = random.between(1, 2); cuts > 0; --cuts) {
        const int64_t axis = random.between(0, x.rank() - 1);
        const int64_t length = x.shape[axis];
        const int64_t first = random.between(0, length / 2);
        const int64_t last = random.between(length / 2, length - 1);
        steps[axis] = random.pick({1, 1, 1, 1, 2, 3, -1, -2});
        starts[axis] = steps[axis] > 0 ? first : last;
        ends[axis] = steps[axis] > 0 ? last + 1 : first - 1 - length;
        shape[axis] = (last - first) / std::abs(steps[axis]) + 1;
    }
    return node("Slice",
                {x, constant(list(starts)), constant(list(ends)), {}, constant(list(steps))},
                shape);
}

Value RandomModel::transpose(const Value &x)
{
    Shape permutation;
    for (int64_t axis = 0; axis < x.rank(); ++axis)
        permutation.insert(permutation.begin() + random.between(0, axis), axis);
    Shape shape(x.rank());
    std::ranges::transform(permutation, shape.begin(), [&](int64_t axis) { return x.shape[axis]; });
    return node("Transpose", {x}, shape, {{"perm", permutation}});
}

Value RandomModel::reshape(const Value &x)
{
    Shape shape = x.shape;
    for (int64_t edits = random.between(1, 3); edits > 0; --edits) {
        const auto axis = shape.begin() + random.between(0, std::ssize(shape) - 1);
        if (axis + 1 != shape.end() && random.oneIn(2)) {
            axis[0] *= axis[1];
            shape.erase(axis + 1);
        } else if (shape.size() < 5) {
            const int64_t factor = std::gcd(*axis, random.pick({2, 3, 4, 6}));
            *axis /= factor;
            shape.insert(axis + random.between(0, 1), factor);
        }
    }
    return node("Reshape", {x, constant(list(shape))}, shape);
}

Value RandomModel::pad(const Value &x)
{
    Shape amounts(2 * x.rank());
    Shape shape = x.shape;
    for (int64_t axis = x.rank() > 2 && !random.oneIn(4) ? 2 : 0; axis < x.rank(); ++axis) {
        for (const int64_t side : {axis, axis + x.rank()})
            shape[axis] += amounts[side] =
                random.between(0, std::min<int64_t>(x.shape[axis] - 1, 2));
    }
    return node("Pad",
                {x, constant(list(amounts)), constant(scalar(random.pick({0.0f, 0.0f, 1.5f})))},
                shape, {{"mode", random.pick({"constant", "constant", "edge", "reflect"})}});
}

Value RandomModel::gather(const Value &x)
{
    const int64_t axis = random.between(0, x.rank() - 1);
    Shape indices(random.between(1, 3));
    for (int64_t &index : indices)
        index = random.between(-x.shape[axis], x.shape[axis] - 1);
    return node("Gather", {x, constant(list(indices))}, with(x.shape, axis, std::ssize(indices)),
                {{"axis", axis}});
}

Value RandomModel::convBlock(const Value &x)
{
    const Value convolved = sameConv(x, channels());
    return activation(random.oneIn(2) ? batchNorm(convolved) : convolved);
}

Value RandomModel::residual(const Value &x)
{
    const auto sameSize = [&](const Shape &other) {
        return other.size() == x.shape.size() && with(other, 1, x.shape[1]) == x.shape;
    };
    const Value skip = earlier(sameSize).value_or(x);
    const Value convolved = sameConv(x, skip.shape[1]);
    const Value branch = random.oneIn(2) ? activation(convolved) : convolved;
    const Value sum = node("Add", {skip, branch}, skip.shape);
    return random.oneIn(2) ? activation(sum) : sum;
}

Value RandomModel::concatChannels(const Value &x)
{
    return concatAlong(x, 1);
}

Value RandomModel::sliceChannels(const Value &x)
{
    const int64_t count = random.between((x.shape[1] + 1) / 2, x.shape[1]);
    const int64_t first = random.between(0, x.shape[1] - count);
    return node("Slice",
                {x, constant(list({first})), constant(list({first + count})), constant(list({1}))},
                with(x.shape, 1, count));
}

Value RandomModel::shuffleChannels(const Value &x)
{
    const int64_t groups = std::gcd(x.shape[1], random.pick({2, 6}));
    const int64_t batch = x.shape[0];
    const int64_t each = x.shape[1] / groups;
    const int64_t pixels = elementCount(x.shape) / batch / x.shape[1];
    const Shape split{batch, groups, each, pixels};
    const Value moved = node("Transpose", {node("Reshape", {x, constant(list(split))}, split)},
                             {batch, each, groups, pixels}, {{"perm", Shape{0, 2, 1, 3}}});
    return node("Reshape", {moved, constant(list(x.shape))}, x.shape);
}

Value RandomModel::squeezeAndExcite(const Value &x)
{
    const Value mean =
        node("GlobalAveragePool", {x}, joined({x.shape[0], x.shape[1]}, Shape(x.rank() - 2, 1)));
    return node("Mul", {x, node("Sigmoid", {sameConv(mean, x.shape[1])}, mean.shape)}, x.shape);
}

Value RandomModel::quantise(const Value &x)
{
    const Value scale = constant(scalar(random.pick({0.015625f, 0.25f, 0.25f, 1.0f})));
    const Value zero = constant(scalar(random.pick({0.0f, 0.0f, 3.0f, 120.0f}))
                                    .as(random.pick({DataType::UInt8, DataType::Int8})));
    Value steps = node("QuantizeLinear", {x, scale, zero}, x.shape);
    for (int64_t moves = random.between(0, 2); moves > 0; --moves) {
        using M = RandomModel;
        steps = (this->*random.pick({&M::slice, &M::transpose, &M::reshape, &M::gather}))(steps);
    }
    return node("DequantizeLinear", {steps, random.oneIn(4) ? constant(scalar(0.5f)) : scale, zero},
                steps.shape);
}

Value RandomModel::topK(const Value &x)
{
    if (x.rank() == 0)
        return x;
    const int64_t axis = random.between(0, x.rank() - 1);
    const int64_t count = random.oneIn(2) ? 1 : random.between(1, x.shape[axis]);
    const Value best{newName(), with(x.shape, axis, count)};
    const Value places{newName(), best.shape};
    builder_.node("TopK", {x.name, constant(list({count})).name}, {best.name, places.name},
                  {{"axis", axis}, {"largest", random.between(0, 1)}});
    listing_ += fmt::format("{}, {} = TopK {} axis={}\n", best.name, places.name, x.name, axis);
    return random.oneIn(2)
               ? best
               : node("GatherElements", {operand(x.shape), places}, best.shape, {{"axis", axis}});
}

Value RandomModel::select(const Value &x)
{
    const Value mask =
        node(random.pick({"Less", "GreaterOrEqual", "Equal"}), {x, operand(x.shape)}, x.shape);
    return node("Where", {mask, x, random.oneIn(2) ? operand(x.shape) : constant(scalar(2))},
                x.shape);
}

Value RandomModel::passOn(const Value &x)
{
    const int64_t way = random.between(0, 2);
    if (!staged)
        return node("Identity", {x}, x.shape);
    const Value largest = node("ReduceMax", {x}, {}, {{"keepdims", 0}});
    const Value always = node("Equal", {largest, largest}, {});
    if (way == 0) {
        const Value lengths = constant(list(x.shape));
        return node("Reshape", {x, node("Where", {always, lengths, lengths}, lengths.shape)},
                    x.shape);
    }
    ModelBuilder body;
    if (way == 1) {
        const Value chosen = node("If", {always}, x.shape);
        builder_.subgraph("then_branch", body.output(x.name)).subgraph("else_branch", body);
        return chosen;
    }
    const Value carried = node("Loop", {constant(list({2})), always, x}, x.shape);
    body.input("trip", {})
        .input("going", {})
        .input("carried", {})
        .node("Neg", {"carried"}, {"negated"});
    builder_.subgraph("body", body.output("going").output("negated"));
    return carried;
}

void RandomModel::grow(const Value &start, int count, std::initializer_list<Step> steps)
{
    std::vector results{start};
    for (int step = 0; step < count; ++step) {
        // Mostly the newest, for depth. A result that is passed over becomes an output.
        const int64_t newest = std::ssize(results) - 1;
        const int64_t source = random.oneIn(4) ? random.between(0, newest) : newest;
        const Value result = (this->*random.pick(steps))(results[source]);
        if (elementCount(result.shape) > mostGrownElements)
            continue;
        if (source != newest || random.oneIn(8))
            output(results.back());
        results.push_back(values_.emplace_back(result));
    }
    output(results.back());
}

} // namespace onnxinfer::test
