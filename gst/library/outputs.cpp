// OnnxInferOutputs and OnnxInferTensor, from the tensors' meta or from a buffer of tensors.
#include "gst/core/caps_features.h"
#include "gst/core/tensor_caps.h"
#include "gst/core/tensors_meta.h"
#include "gst/library/outputs_box.h"

#include <mutex>

using namespace onnxinfer;
using namespace onnxinfer::gst;

struct OnnxInferTensor {
    std::string name;
    std::string id;
    TensorType type;
    Handle<GBytes, g_bytes_unref> bytes;

    /// Made when they are first asked for, by whichever thread that is.
    struct Floats {
        std::once_flag once;
        Tensor tensor;
    };
    std::unique_ptr<Floats> floats = std::make_unique<Floats>();
};

namespace {

/// The elements of a field that is a GstValueArray.
template <typename Read>
auto readArray(const GstStructure &structure, const char *field, Read read)
{
    const GValue *array = gst_structure_get_value(&structure, field);
    std::vector<decltype(read(array))> elements(array ? gst_value_array_get_size(array) : 0);
    for (guint i = 0; i < elements.size(); ++i)
        elements[i] = read(gst_value_array_get_value(array, i));
    return elements;
}

OnnxInferTensor tensorFrom(const GstStructure &fields)
{
    const std::vector<int> shape = readArray(fields, "shape", g_value_get_int);
    const auto element = parseDataType(gst_structure_get_string(&fields, "type"));
    OnnxInferTensor tensor{
        .name = gst_structure_get_string(&fields, "name"),
        .id = gst_structure_get_string(&fields, "id"),
        .type = {element.value_or(DataType::UInt8), {shape.begin(), shape.end()}}};
    tensor.bytes.reset(
        static_cast<GBytes *>(g_value_dup_boxed(gst_structure_get_value(&fields, "data"))));
    return tensor;
}

/// Null for a frame that was skipped.
BoxPtr<OnnxInferOutputs> outputsOfTensors(GstBuffer *buffer, const TensorCaps &caps)
{
    const MappedBuffer mapped(buffer, GST_MAP_READ);
    std::span<const std::byte> rest = mapped.bytes();
    const auto hasFreeAxis = [](const TensorInfo &info) { return !isConcrete(info.type.shape); };
    if (rest.empty() && caps.source && std::ranges::none_of(caps.tensors, hasFreeAxis))
        return nullptr;

    const auto split = [&] {
        return withTypes(caps.tensors, typesThatFill(rest.size(), caps.tensors));
    };
    OnnxInferOutputs outputs;
    for (auto &[name, type] :
         withContext("this is not one run's outputs, and a cascade's need tensordecode decoder=raw",
                     split)) {
        // A copy, since the buffer holds a frame and belongs to a pool.
        OnnxInferTensor tensor{name, name, type};
        tensor.bytes.reset(g_bytes_new(rest.data(), type.byteSize()));
        rest = rest.subspan(type.byteSize());
        outputs.tensors.emplace_back(newBox(std::move(tensor)));
    }
    return BoxPtr<OnnxInferOutputs>(newBox(std::move(outputs)));
}

using RunList = Handle<GPtrArray, g_ptr_array_unref>;

RunList newRunList()
{
    return RunList(g_ptr_array_new_with_free_func(unrefBox<OnnxInferOutputs>));
}

} // namespace

BoxPtr<OnnxInferOutputs> gst::outputsOfItem(const GstStructure &item)
{
    OnnxInferOutputs outputs{.model = gst_structure_get_string(&item, "model")};
    gst_structure_get_int(&item, "object-id", &outputs.objectId);
    gst_structure_get_int(&item, "input-width", &outputs.mapping.inputWidth);
    gst_structure_get_int(&item, "input-height", &outputs.mapping.inputHeight);
    const std::vector<float> to = readArray(
        item, "to-frame", [](const GValue *value) { return float(g_value_get_double(value)); });
    outputs.mapping.toFrame = {to.at(0), to.at(1), to.at(2), to.at(3), to.at(4), to.at(5)};
    for (const GstStructure *tensor : readArray(item, "tensors", gst_value_get_structure))
        outputs.tensors.emplace_back(newBox(tensorFrom(*tensor)));
    return BoxPtr<OnnxInferOutputs>(newBox(std::move(outputs)));
}

GType onnx_infer_tensor_get_type()
{
    return sharedBoxType<OnnxInferTensor>("OnnxInferTensor");
}

OnnxInferTensor *onnx_infer_tensor_ref(OnnxInferTensor *tensor)
{
    return refBox(tensor);
}

void onnx_infer_tensor_unref(OnnxInferTensor *tensor)
{
    unrefBox<OnnxInferTensor>(tensor);
}

const gchar *onnx_infer_tensor_get_name(OnnxInferTensor *tensor)
{
    g_return_val_if_fail(tensor, nullptr);
    return tensor->name.c_str();
}

const gchar *onnx_infer_tensor_get_element_type(OnnxInferTensor *tensor)
{
    g_return_val_if_fail(tensor, nullptr);
    return complaining(__func__, [&] {
        return g_intern_string(std::string(toString(tensor->type.element)).c_str());
    });
}

const gint64 *onnx_infer_tensor_get_shape(OnnxInferTensor *tensor, gsize *rank)
{
    g_return_val_if_fail(tensor, nullptr);
    if (rank)
        *rank = tensor->type.shape.size();
    return tensor->type.shape.data();
}

GBytes *onnx_infer_tensor_get_bytes(OnnxInferTensor *tensor)
{
    g_return_val_if_fail(tensor, nullptr);
    return tensor->bytes.get();
}

const gfloat *onnx_infer_tensor_get_floats(OnnxInferTensor *tensor, gsize *count)
{
    if (count)
        *count = 0;
    g_return_val_if_fail(tensor, nullptr);
    return complaining(__func__, [&] {
        std::call_once(tensor->floats->once, [tensor] {
            void *data = const_cast<void *>(g_bytes_get_data(tensor->bytes.get(), nullptr));
            tensor->floats->tensor = Tensor(tensor->type, data).as(DataType::Float32);
        });
        const std::span values = tensor->floats->tensor.values<const float>();
        if (count)
            *count = values.size();
        return values.data();
    });
}

GType onnx_infer_outputs_get_type()
{
    return sharedBoxType<OnnxInferOutputs>("OnnxInferOutputs");
}

GPtrArray *onnx_infer_outputs_from_buffer(GstBuffer *buffer)
{
    g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
    return complaining(__func__, [&] {
        RunList runs = newRunList();
        if (GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, kTensorsMetaName)) {
            for (const GstStructure *item :
                 readArray(*gst_custom_meta_get_structure(meta), "items", gst_value_get_structure))
                g_ptr_array_add(runs.get(), outputsOfItem(*item).release());
        }
        return runs.release();
    });
}

GPtrArray *onnx_infer_outputs_from_sample(GstSample *sample, GError **error)
{
    g_return_val_if_fail(GST_IS_SAMPLE(sample) && gst_sample_get_buffer(sample), nullptr);
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    const GstCaps *caps = gst_sample_get_caps(sample);
    if (!caps || !gst_caps_can_intersect(inSystemMemory(caps).get(), anyTensorCaps().get()))
        return onnx_infer_outputs_from_buffer(buffer);
    return reporting(error, [&] {
        RunList runs = newRunList();
        if (auto outputs = outputsOfTensors(buffer, parseTensorCaps(caps)))
            g_ptr_array_add(runs.get(), outputs.release());
        return runs.release();
    });
}

OnnxInferOutputs *onnx_infer_outputs_ref(OnnxInferOutputs *outputs)
{
    return refBox(outputs);
}

void onnx_infer_outputs_unref(OnnxInferOutputs *outputs)
{
    unrefBox<OnnxInferOutputs>(outputs);
}

guint onnx_infer_outputs_get_n_tensors(OnnxInferOutputs *outputs)
{
    g_return_val_if_fail(outputs, 0);
    return outputs->tensors.size();
}

OnnxInferTensor *onnx_infer_outputs_get_tensor(OnnxInferOutputs *outputs, guint index)
{
    g_return_val_if_fail(outputs, nullptr);
    return index < outputs->tensors.size() ? outputs->tensors[index].get() : nullptr;
}

OnnxInferTensor *onnx_infer_outputs_find_tensor(OnnxInferOutputs *outputs, const gchar *name)
{
    g_return_val_if_fail(outputs && name, nullptr);
    for (const auto key : {&OnnxInferTensor::name, &OnnxInferTensor::id}) {
        const auto tensor = std::ranges::find(outputs->tensors, std::string_view(name), key);
        if (tensor != outputs->tensors.end())
            return tensor->get();
    }
    return nullptr;
}

const gchar *onnx_infer_outputs_get_model(OnnxInferOutputs *outputs)
{
    g_return_val_if_fail(outputs, nullptr);
    return outputs->model.c_str();
}

gint onnx_infer_outputs_get_object_id(OnnxInferOutputs *outputs)
{
    g_return_val_if_fail(outputs, ONNX_INFER_FRAME);
    return outputs->objectId;
}

void onnx_infer_outputs_get_input_size(OnnxInferOutputs *outputs, gint *width, gint *height)
{
    g_return_if_fail(outputs && width && height);
    *width = outputs->mapping.inputWidth;
    *height = outputs->mapping.inputHeight;
}

void onnx_infer_outputs_map_to_frame(OnnxInferOutputs *outputs, gfloat x, gfloat y, gfloat *frame_x,
                                     gfloat *frame_y)
{
    g_return_if_fail(outputs && frame_x && frame_y);
    *frame_x = *frame_y = 0;
    g_return_if_fail(outputs->mapping.inputWidth > 0);
    const vision::Point point = outputs->mapping.toFrame(vision::Point{x, y});
    *frame_x = point.x;
    *frame_y = point.y;
}
