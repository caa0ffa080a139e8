#include "engine/quantise/opset.h"

#include "engine/base/error.h"

#include <cfloat>

namespace onnxinfer::quantise {
namespace {

/// A node on its way to a later opset, with those that it comes to need around it.
struct Raising {
    SourceNode &node;
    Editor &editor;
    const Shapes &shapes;
    std::vector<SourceNode> before;
    std::vector<SourceNode> after;

    /// Empty if it is not known.
    Shape shapeOf(const std::string &value) const
    {
        const auto found = shapes.find(value);
        return found != shapes.end() ? found->second : Shape();
    }

    void setInput(size_t index, const std::string &role, Tensor value)
    {
        node.inputs.resize(std::max(node.inputs.size(), index + 1));
        node.inputs[index] = editor.addConstant(node.outputs[0] + "_" + role, std::move(value));
    }

    void moveToInput(const std::string &attribute, size_t index)
    {
        const auto entry = node.attributes.extract(attribute);
        if (!entry)
            return;
        if (const auto *integers = std::get_if<std::vector<int64_t>>(&entry.mapped()))
            setInput(index, attribute, Tensor::of({std::ssize(*integers)}, *integers));
        else if (const auto *reals = std::get_if<std::vector<float>>(&entry.mapped()))
            setInput(index, attribute, Tensor::of({std::ssize(*reals)}, *reals));
        else if (const auto *integer = std::get_if<int64_t>(&entry.mapped()))
            setInput(index, attribute, Tensor::of<int64_t>({1}, {*integer}));
        else
            setInput(index, attribute, Tensor::of<float>({}, {std::get<float>(entry.mapped())}));
    }

    /// Returns its output.
    std::string prepend(const std::string &type, std::vector<std::string> inputs,
                        importer::Attributes attributes = {})
    {
        std::string output = editor.freshName(node.outputs[0] + "_" + type);
        before.push_back(editor.node(type, std::move(inputs), output, std::move(attributes)));
        return output;
    }

    [[noreturn]] void refuse() const { fail("{} has no equal in a later opset", describe(node)); }
};

/// The second operand once lay at `axis` of the first, and now lies at its end.
void alignOperand(Raising &raising, int64_t axis)
{
    SourceNode &node = raising.node;
    const auto rank = std::ssize(raising.shapeOf(node.inputs[0]));
    Shape shape = raising.shapeOf(node.inputs[1]);
    if (rank == 0)
        raising.refuse();
    if (shape.empty() || std::ssize(shape) >= rank - axis)
        return;
    // A length of 0 keeps that of the axis.
    std::ranges::fill(shape, 0);
    shape.resize(rank - axis, 1);
    const std::string target =
        raising.editor.addConstant(node.inputs[1] + "_shape", Tensor::of({rank - axis}, shape));
    node.inputs[1] = raising.prepend("Reshape", {node.inputs[1], target});
}

void raiseBroadcast(Raising &raising)
{
    const int64_t axis = attributeOr<int64_t>(raising.node, "axis", -1);
    if (attributeOr<int64_t>(raising.node, "broadcast", 0) != 0 && axis >= 0)
        alignOperand(raising, axis);
    raising.node.attributes.clear();
}

void raisePRelu(Raising &raising)
{
    if (raising.shapeOf(raising.node.inputs[1]).size() == 1)
        alignOperand(raising, 1);
}

void raiseGemm(Raising &raising)
{
    SourceNode &node = raising.node;
    node.attributes.erase("broadcast");
    for (std::string &input : std::span(node.inputs).first(2)) {
        if (raising.shapeOf(input).size() > 2)
            input = raising.prepend("Flatten", {input});
    }
}

void raiseImageScaler(Raising &raising)
{
    SourceNode &node = raising.node;
    const auto bias = attributeOr(node, "bias", std::vector<float>{0});
    raising.setInput(1, "scale", Tensor::of<float>({}, {attributeOr(node, "scale", 1.0f)}));
    node.inputs = {raising.prepend("Mul", node.inputs)};
    raising.setInput(1, "bias", Tensor::of({std::ssize(bias), 1, 1}, bias));
    node.type = "Add";
    node.attributes.clear();
}

void raiseUpsample(Raising &raising)
{
    if (raising.node.opset < 7)
        raising.refuse();
    raising.moveToInput("scales", 1);
    raising.node.type = "Resize";
}

/// Opset 10 rounds the nearest position up on an axis that shrinks, and down on one that grows.
void raiseResize10(Raising &raising)
{
    SourceNode &node = raising.node;
    if (attributeOr<std::string>(node, "mode", "nearest") == "nearest") {
        const Shape from = raising.shapeOf(node.inputs[0]);
        const Shape to = raising.shapeOf(node.outputs[0]);
        const bool isKnown = !from.empty() && !to.empty();
        const bool grows =
            isKnown ? std::ranges::equal(from, to, std::less_equal()) : node.opset < 10;
        if (!grows && !(isKnown && std::ranges::equal(from, to, std::greater_equal())))
            raising.refuse();
        node.attributes["nearest_mode"] = std::string(grows ? "floor" : "ceil");
    } else {
        node.attributes["mode"] = std::string("linear");
    }
    node.attributes["coordinate_transformation_mode"] = std::string("asymmetric");
    node.inputs.push_back(node.inputs[1]);
    raising.setInput(1, "roi", Tensor({DataType::Float32, {0}}));
}

void raiseResize11(Raising &raising)
{
    SourceNode &node = raising.node;
    const auto mode = attributeOr<std::string>(node, "coordinate_transformation_mode", "");
    if (mode == "tf_half_pixel_for_nn")
        raising.refuse();
    // What is not used was an empty tensor, and is now left out.
    if (mode != "tf_crop_and_resize")
        node.inputs[1].clear();
    if (hasInput(node, 3))
        node.inputs[raising.shapeOf(node.inputs[3]) == Shape{0} ? 3 : 2].clear();
}

void raiseClip(Raising &raising)
{
    raising.node.attributes.try_emplace("min", -FLT_MAX);
    raising.node.attributes.try_emplace("max", FLT_MAX);
    raising.moveToInput("min", 1);
    raising.moveToInput("max", 2);
}

void raisePad(Raising &raising)
{
    raising.moveToInput("paddings", 1);
    raising.moveToInput("pads", 1);
    // The input must have the data's type, which an attribute of 0 need not.
    if (attributeOr(raising.node, "value", 0.0f) == 0)
        raising.node.attributes.erase("value");
    raising.moveToInput("value", 2);
}

void raiseSlice(Raising &raising)
{
    raising.moveToInput("starts", 1);
    raising.moveToInput("ends", 2);
    raising.moveToInput("axes", 3);
}

/// It took all axes from `axis` on as one.
void raiseSoftmax(Raising &raising)
{
    SourceNode &node = raising.node;
    const int64_t axis = attributeOr<int64_t>(node, "axis", 1);
    node.attributes["axis"] = axis;
    if (axis == -1 || axis + 1 == std::ssize(raising.shapeOf(node.inputs[0])))
        return;
    node.attributes["axis"] = int64_t{1};
    const std::string shape = raising.prepend("Shape", {node.inputs[0]});
    node.inputs[0] = raising.prepend("Flatten", {node.inputs[0]}, {{"axis", axis}});
    const std::string flat = raising.editor.freshName(node.outputs[0] + "_flat");
    raising.after.push_back(raising.editor.node("Reshape", {flat, shape}, node.outputs[0]));
    node.outputs[0] = flat;
}

void raiseBatchNormalization(Raising &raising)
{
    if (attributeOr<int64_t>(raising.node, "spatial", 1) == 0 &&
        raising.shapeOf(raising.node.inputs[1]).size() != 1)
        raising.refuse();
    raising.node.attributes.erase("spatial");
}

struct Change {
    /// The opset that brought it.
    int since;
    /// With a space between them.
    std::string_view types;
    void (*apply)(Raising &);
};

constexpr auto kRefuse = [](Raising &raising) { raising.refuse(); };

constexpr Change kChanges[] = {
    {2, "LpPool GlobalLpPool", kRefuse},
    {4, "Concat", [](Raising &r) { r.node.attributes.try_emplace("axis", int64_t{1}); }},
    {5, "Reshape", [](Raising &r) { r.moveToInput("shape", 1); }},
    {6, "Cast Tile", kRefuse},
    {7, "Add Sub Mul Div Pow And Or Xor Equal Less Greater", raiseBroadcast},
    {7, "BatchNormalization Dropout", [](Raising &r) { r.node.attributes.erase("is_test"); }},
    {7, "GRU LSTM RNN", [](Raising &r) { r.node.attributes.erase("output_sequence"); }},
    {7, "Gemm", raiseGemm},
    {7, "PRelu", raisePRelu},
    {9, "BatchNormalization", raiseBatchNormalization},
    {9, "MeanVarianceNormalization Scan", kRefuse},
    {10,
     "Affine ConstantFill Crop DynamicSlice GRUUnit GivenTensorFill ParametricSoftplus Scale "
     "ScaledTanh",
     kRefuse},
    {10, "ImageScaler", raiseImageScaler},
    {10, "Slice", raiseSlice},
    {10, "TopK", [](Raising &r) { r.moveToInput("k", 1); }},
    {10, "Upsample", raiseUpsample},
    {11, "Clip", raiseClip},
    {11, "Pad", raisePad},
    {11, "Resize", raiseResize10},
    {11, "Scatter", [](Raising &r) { r.node.type = "ScatterElements"; }},
    {12, "Dropout", [](Raising &r) { r.node.attributes.erase("ratio"); }},
    {13, "Hardmax LogSoftmax Softmax", raiseSoftmax},
    {13, "ReduceSum Squeeze Unsqueeze", [](Raising &r) { r.moveToInput("axes", 1); }},
    {13, "Resize", raiseResize11},
    {13, "Split", [](Raising &r) { r.moveToInput("split", 1); }},
};

bool concerns(const Change &change, const SourceNode &node)
{
    return node.domain.empty() && node.opset < change.since &&
           fmt::format(" {} ", change.types).find(fmt::format(" {} ", node.type)) !=
               std::string::npos;
}

} // namespace

Names valuesThatGuideRaising(const SourceGraph &graph)
{
    Names values;
    for (const SourceNode &node : graph.nodes) {
        const bool needsShapes =
            node.opset < 7 || node.attributes.contains("spatial") ||
            isOneOf(node, {"Hardmax", "LogSoftmax", "Softmax", "Resize", "Upsample"});
        if (needsShapes && node.opset < kOpsetOfChannelScales) {
            values.insert(node.inputs.begin(), node.inputs.end());
            values.insert(node.outputs[0]);
        }
    }
    values.erase("");
    return values;
}

void raiseOpset(SourceModel &model, int opset, const Shapes &shapes)
{
    model.opset = opset;
    Editor editor(model);
    forEachGraph(model.graph, [&](SourceGraph &graph) {
        std::vector<SourceNode> nodes;
        for (SourceNode &node : graph.nodes) {
            Raising raising{node, editor, shapes};
            node.attributes.erase("consumed_inputs");
            for (const Change &change : kChanges) {
                if (change.since <= opset && concerns(change, node))
                    change.apply(raising);
            }
            node.opset = opset;
            std::ranges::move(raising.before, std::back_inserter(nodes));
            nodes.push_back(std::move(node));
            std::ranges::move(raising.after, std::back_inserter(nodes));
        }
        graph.nodes = std::move(nodes);
    });
}

} // namespace onnxinfer::quantise
