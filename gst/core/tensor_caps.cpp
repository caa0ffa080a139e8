#include "gst/core/tensor_caps.h"

#include "engine/base/tensor.h"

#include <algorithm>
#include <climits>

namespace onnxinfer::gst {
namespace {

/// In the order of Layout.
constexpr std::string_view kLayoutNames[] = {"model", "channels-last", "quantised"};

/// Makes `array` the array of the values that `write` makes of `range`'s elements.
void writeArray(GValue *array, const auto &range, const auto &write)
{
    g_value_init(array, GST_TYPE_ARRAY);
    for (const auto &element : range) {
        GValue value{};
        write(&value, element);
        gst_value_array_append_and_take_value(array, &value);
    }
}

void writeString(GValue *value, std::string_view text)
{
    g_value_take_string(g_value_init(value, G_TYPE_STRING),
                        g_utf8_make_valid(std::string(text).c_str(), -1));
}

void writeShape(GValue *value, const TensorInfo &tensor)
{
    writeArray(value, tensor.type.shape, [](GValue *axis, int64_t length) {
        // A longer axis is past the limit on tensors, and is refused when the model is planned.
        g_value_set_int(g_value_init(axis, G_TYPE_INT), int(std::min<int64_t>(length, INT_MAX)));
    });
}

const char *readString(const GValue *value, std::string_view what)
{
    require(G_VALUE_HOLDS_STRING(value) && g_value_get_string(value), "{} must be a string", what);
    return g_value_get_string(value);
}

DataType readType(const GValue *value)
{
    const char *name = readString(value, "a type");
    if (const auto type = parseDataType(name))
        return *type;
    fail("'{}' is not a type such as float32, uint8 or int64", name);
}

Shape readShape(const GValue *value)
{
    require(GST_VALUE_HOLDS_ARRAY(value), "each shape must be an array of its own");
    Shape shape;
    for (guint axis = 0; axis < gst_value_array_get_size(value); ++axis) {
        const GValue *length = gst_value_array_get_value(value, axis);
        require(G_VALUE_HOLDS_INT(length) && g_value_get_int(length) >= kFreeAxis,
                "an axis must be a whole number, or -1 if it is free");
        shape.push_back(g_value_get_int(length));
    }
    return shape;
}

Layout readLayout(const GstStructure *fields)
{
    const GValue *value = gst_structure_get_value(fields, "layout");
    if (!value)
        return Layout::Model;
    const auto *name = std::ranges::find(kLayoutNames, readString(value, "layout"));
    require(name != std::end(kLayoutNames), "layout must be model, channels-last or quantised");
    return static_cast<Layout>(name - kLayoutNames);
}

Steps readSteps(const GstStructure *fields)
{
    double size = 1;
    int zero = 0;
    gst_structure_get_double(fields, "step", &size);
    gst_structure_get_int(fields, "zero", &zero);
    return {float(size), zero};
}

std::vector<TensorInfo> readTensors(const GstStructure *fields,
                                    std::span<const TensorInfo> defaults)
{
    std::optional<size_t> count;
    const auto arrayField = [&](const char *name) {
        const GValue *array = gst_structure_get_value(fields, name);
        if (array) {
            require(GST_VALUE_HOLDS_ARRAY(array), "{} must be an array", name);
            const size_t size = gst_value_array_get_size(array);
            require(count.value_or(size) == size, "names, types and shapes differ in length");
            count = size;
        }
        return array;
    };
    const GValue *names = arrayField("names");
    const GValue *types = arrayField("types");
    const GValue *shapes = arrayField("shapes");

    std::vector<TensorInfo> tensors(count.value_or(defaults.size()));
    for (guint i = 0; i < tensors.size(); ++i) {
        const char *name = names ? readString(gst_value_array_get_value(names, i), "a name") : "";
        const auto named = std::ranges::find(defaults, name, &TensorInfo::name);
        if (named != defaults.end())
            tensors[i] = *named;
        else if (i < defaults.size())
            tensors[i] = defaults[i];
        else
            require(types && shapes, "tensor {} needs a type and a shape", i + 1);
        if (names)
            tensors[i].name = name;
        if (types)
            tensors[i].type.element = readType(gst_value_array_get_value(types, i));
        if (shapes)
            tensors[i].type.shape = readShape(gst_value_array_get_value(shapes, i));
    }
    return tensors;
}

size_t totalSize(std::span<const TensorType> types)
{
    size_t size = 0;
    for (const TensorType &type : types) {
        requireWithinLimit(type);
        size += type.byteSize();
    }
    return size;
}

} // namespace

CapsPtr anyTensorCaps()
{
    return CapsPtr(gst_caps_new_empty_simple("application/x-tensors"));
}

CapsPtr makeTensorCaps(std::span<const TensorInfo> tensors, Layout layout, const GstCaps *source)
{
    CapsPtr caps = anyTensorCaps();
    GstStructure *fields = gst_caps_get_structure(caps.get(), 0);
    const auto setArray = [&](const char *name, void (*write)(GValue *, const TensorInfo &)) {
        GValue array{};
        writeArray(&array, tensors, write);
        gst_structure_take_value(fields, name, &array);
    };
    setArray("names", [](GValue *v, const TensorInfo &t) { writeString(v, t.name); });
    setArray("types",
             [](GValue *v, const TensorInfo &t) { writeString(v, toString(t.type.element)); });
    setArray("shapes", writeShape);

    GValue layoutName{};
    writeString(&layoutName, kLayoutNames[static_cast<size_t>(layout)]);
    gst_structure_take_value(fields, "layout", &layoutName);
    if (source)
        gst_structure_set(fields, "source-caps", GST_TYPE_CAPS, source, nullptr);
    return caps;
}

CapsPtr withSteps(CapsPtr caps, Steps steps)
{
    gst_caps_set_simple(caps.get(), "step", G_TYPE_DOUBLE, double{steps.size}, "zero", G_TYPE_INT,
                        steps.zero, nullptr);
    return caps;
}

TensorCaps parseTensorCaps(const GstCaps *caps, std::span<const TensorInfo> defaults)
{
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    try {
        return {readTensors(fields, defaults), readLayout(fields), sourceCapsOf(caps),
                readSteps(fields)};
    } catch (const Error &error) {
        fail("cannot read the caps {}: {}. Write them like "
             "application/x-tensors,names=<x>,types=<float32>,shapes=<<1,3,224,224>>",
             toString(caps), error.what());
    }
}

std::optional<size_t> tensorCountOf(const GstCaps *caps)
{
    for (const char *name : {"names", "types", "shapes"}) {
        const GValue *array = gst_structure_get_value(gst_caps_get_structure(caps, 0), name);
        if (array && GST_VALUE_HOLDS_ARRAY(array))
            return gst_value_array_get_size(array);
    }
    return std::nullopt;
}

std::vector<TensorType> typesThatFill(size_t size, std::span<const TensorInfo> tensors)
{
    std::vector<TensorType> types = typesOf(tensors);
    std::vector<int64_t *> freeAxes;
    for (TensorType &type : types) {
        for (int64_t &length : type.shape) {
            if (length == kFreeAxis)
                freeAxes.push_back(&(length = 1));
        }
    }
    if (freeAxes.size() == 1) {
        const size_t atOne = totalSize(types);
        *freeAxes[0] = 0;
        const size_t atZero = totalSize(types);
        *freeAxes[0] = size < atZero || atOne == atZero ? 1 : (size - atZero) / (atOne - atZero);
    }
    if (const size_t needed = totalSize(types); needed != size) {
        if (freeAxes.empty()) {
            fail("a buffer of {} bytes came, but {} takes {}; send each run's tensors in one "
                 "buffer, back to back",
                 size, toString(tensors), needed);
        }
        fail("a buffer of {} bytes does not tell the free axes of {}; give the shapes in the caps, "
             "and send each run's tensors in one buffer",
             size, toString(tensors));
    }
    return types;
}

CapsPtr sourceCapsOf(const GstCaps *caps)
{
    GstCaps *source = nullptr;
    gst_structure_get(gst_caps_get_structure(caps, 0), "source-caps", GST_TYPE_CAPS, &source,
                      nullptr);
    return CapsPtr(source);
}

} // namespace onnxinfer::gst
