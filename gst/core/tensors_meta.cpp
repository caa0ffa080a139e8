#include "gst/core/tensors_meta.h"

#include "gst/core/registered_names.h"
#include "gst/core/tensor_groups.h"

#if ONNXINFER_TENSOR_META
#include <gst/analytics/analytics.h>
#endif

namespace onnxinfer::gst {
namespace {

GstStructure *tensorsStructure(GstBuffer *frame)
{
    static const char *const name = registeredName(kTensorsMetaName);
    // Without tags, it passes through every element that copies metas.
    static const char *tags[] = {nullptr};
    [[maybe_unused]] static const GstMetaInfo *const info =
        gst_meta_register_custom(name, tags, nullptr, nullptr, nullptr);
    GstCustomMeta *meta = gst_buffer_get_custom_meta(frame, name);
    return gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(frame, name));
}

/// Fills a field with a GstValueArray.
class ArrayField {
public:
    explicit ArrayField(const GValue *start = nullptr)
    {
        g_value_init(&array_, GST_TYPE_ARRAY);
        if (start)
            g_value_copy(start, &array_);
    }

    template <typename T>
    ArrayField &append(GType type, void (*set)(GValue *, T), std::type_identity_t<T> item)
    {
        GValue value = G_VALUE_INIT;
        set(g_value_init(&value, type), item);
        gst_value_array_append_and_take_value(&array_, &value);
        return *this;
    }

    void moveTo(GstStructure *structure, const char *field)
    {
        gst_structure_take_value(structure, field, &array_);
    }

private:
    GValue array_ = G_VALUE_INIT;
};

void setIntegers(GstStructure *structure, const char *field, const Shape &numbers)
{
    ArrayField array;
    for (const int64_t number : numbers)
        array.append(G_TYPE_INT, g_value_set_int, int(number));
    array.moveTo(structure, field);
}

StringPtr validText(const std::string &text)
{
    return StringPtr(g_utf8_make_valid(text.c_str(), -1));
}

#if ONNXINFER_TENSOR_META
struct MetaType {
    DataType ours;
    GstTensorDataType theirs;
};

constexpr MetaType kMetaTypes[] = {
    {DataType::Float32, GST_TENSOR_DATA_TYPE_FLOAT32},
    {DataType::Float16, GST_TENSOR_DATA_TYPE_FLOAT16},
    {DataType::Float64, GST_TENSOR_DATA_TYPE_FLOAT64},
    {DataType::Int8, GST_TENSOR_DATA_TYPE_INT8},
    {DataType::Int16, GST_TENSOR_DATA_TYPE_INT16},
    {DataType::Int32, GST_TENSOR_DATA_TYPE_INT32},
    {DataType::Int64, GST_TENSOR_DATA_TYPE_INT64},
    {DataType::UInt8, GST_TENSOR_DATA_TYPE_UINT8},
    {DataType::UInt16, GST_TENSOR_DATA_TYPE_UINT16},
    {DataType::UInt32, GST_TENSOR_DATA_TYPE_UINT32},
    {DataType::UInt64, GST_TENSOR_DATA_TYPE_UINT64},
    {DataType::Bool, GST_TENSOR_DATA_TYPE_UINT8},
};
#endif

} // namespace

RawOutputs::RawOutputs(vision::ModelDescription model, std::span<const Tensor> outputs,
                       const vision::Mapping &mapping, std::optional<int> objectId,
                       bool isWholeFrame)
    : model_(std::move(model)), mapping_(mapping), objectId_(objectId), isWholeFrame_(isWholeFrame)
{
    values_.reserve(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
        model_.outputs[i].type = outputs[i].type();
        values_.emplace_back(g_bytes_new(outputs[i].bytes(), outputs[i].byteSize()));
    }
}

StructurePtr RawOutputs::toItem(const vision::Rect &picture) const
{
    GstStructure *item = gst_structure_new(
        "item", "model", G_TYPE_STRING, validText(model_.name).get(), "input-width", G_TYPE_INT,
        mapping_.inputWidth, "input-height", G_TYPE_INT, mapping_.inputHeight, "frame-width",
        G_TYPE_INT, picture.width, "frame-height", G_TYPE_INT, picture.height, nullptr);
    if (objectId_)
        gst_structure_set(item, "object-id", G_TYPE_INT, *objectId_, nullptr);
    const auto [x, y, width, height] = mapping_.region;
    setIntegers(item, "region", {x, y, width, height});

    ArrayField matrix;
    const vision::Affine &to = mapping_.toFrame;
    for (const float number : {to.xx, to.xy, to.x0, to.yx, to.yy, to.y0})
        matrix.append(G_TYPE_DOUBLE, g_value_set_double, number);
    matrix.moveTo(item, "to-frame");

    ArrayField tensors;
    for (size_t i = 0; i < values_.size(); ++i) {
        const auto &[name, type] = model_.outputs[i];
        GstStructure *tensor =
            gst_structure_new("tensor", "name", G_TYPE_STRING, validText(name).get(), "id",
                              G_TYPE_STRING, validText(idOf(i)).get(), "type", G_TYPE_STRING,
                              validText(std::string(toString(type.element))).get(), "data",
                              G_TYPE_BYTES, values_[i].get(), nullptr);
        setIntegers(tensor, "shape", type.shape);
        tensors.append(GST_TYPE_STRUCTURE, g_value_take_boxed, tensor);
    }
    tensors.moveTo(item, "tensors");
    return StructurePtr(item);
}

void RawOutputs::attachTo(GstBuffer *frame, const vision::Rect &picture) const
{
    GstStructure *meta = tensorsStructure(frame);
    ArrayField(gst_structure_get_value(meta, "items"))
        .append(GST_TYPE_STRUCTURE, g_value_take_boxed, toItem(picture).release())
        .moveTo(meta, "items");

    // GstTensorMeta cannot say that it is about a part of the frame.
    if (isWholeFrame_)
        addTensorMeta(frame, picture);
}

const std::string &RawOutputs::idOf(size_t output) const
{
    const std::string &name = model_.outputs[output].name;
    const auto id = model_.profile->tensorIds.find(name);
    return id != model_.profile->tensorIds.end() ? id->second : name;
}

BufferPtr RawOutputs::valuesForDecoders(size_t output, const vision::Rect &picture) const
{
    const TensorType &type = model_.outputs[output].type;
    GBytes *bytes = values_[output].get();
    if (type.byteSize() == 0)
        return BufferPtr(gst_buffer_new());
    if (type.element == DataType::Float32) {
        const std::span values(static_cast<const float *>(g_bytes_get_data(bytes, nullptr)),
                               type.byteSize() / sizeof(float));
        if (const auto placed = placedInFrame(idOf(output), model_.profile->tensorGroup, type.shape,
                                              values, mapping_, picture))
            return BufferPtr(gst_buffer_new_memdup(placed->data(), type.byteSize()));
    }
    return BufferPtr(gst_buffer_new_wrapped_bytes(bytes));
}

void RawOutputs::addTensorMeta([[maybe_unused]] GstBuffer *frame,
                               [[maybe_unused]] const vision::Rect &picture) const
{
#if ONNXINFER_TENSOR_META
    GstTensor **tensors = g_new(GstTensor *, values_.size());
    for (size_t i = 0; i < values_.size(); ++i) {
        const TensorType &type = model_.outputs[i].type;
        GstTensor *tensor = tensors[i] = gst_tensor_alloc(type.shape.size());
        tensor->id = g_quark_from_string(idOf(i).c_str());
        tensor->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
        tensor->data_type = std::ranges::find(kMetaTypes, type.element, &MetaType::ours)->theirs;
        tensor->data = valuesForDecoders(i, picture).release();
        // GStreamer's decoders take this for a label. The values lie in the same order either way.
        tensor->dims_order = model_.profile->columnMajorOutputs.contains(model_.outputs[i].name)
                                 ? GST_TENSOR_DIM_ORDER_COL_MAJOR
                                 : GST_TENSOR_DIM_ORDER_ROW_MAJOR;
        std::ranges::copy(type.shape, tensor->dims);
    }
    // In 1.26, gst_buffer_add_tensor_meta() would give us an earlier model's meta to overwrite.
    GstMeta *meta = gst_buffer_add_meta(frame, gst_tensor_meta_get_info(), nullptr);
    gst_tensor_meta_set(reinterpret_cast<GstTensorMeta *>(meta), values_.size(), tensors);
#endif
}

bool hasTensorMeta()
{
    return ONNXINFER_TENSOR_META;
}

std::vector<AttachedTensor> lastTensorsOn([[maybe_unused]] GstBuffer *frame)
{
    std::vector<AttachedTensor> tensors;
#if ONNXINFER_TENSOR_META
    const GstTensorMeta *last = nullptr;
    void *state = nullptr;
    while (GstMeta *meta =
               gst_buffer_iterate_meta_filtered(frame, &state, GST_TENSOR_META_API_TYPE))
        last = reinterpret_cast<GstTensorMeta *>(meta);
    for (size_t i = 0; last && i < last->num_tensors; ++i) {
        const GstTensor &tensor = *last->tensors[i];
        const char *id = tensor.id ? g_quark_to_string(tensor.id) : "";
        const auto *type = std::ranges::find(kMetaTypes, tensor.data_type, &MetaType::theirs);
        require(type != std::end(kMetaTypes) && tensor.data,
                "the tensor '{}' holds nothing that can be decoded; export the model with outputs "
                "of float32",
                id);
        const Shape shape(tensor.dims, tensor.dims + tensor.num_dims);
        require(std::ranges::all_of(shape, [](int64_t side) { return side >= 0; }),
                "the tensor '{}' has an axis of unknown size", id);
        tensors.push_back({{id, {type->ours, shape}}, ref(tensor.data)});
    }
#endif
    return tensors;
}

} // namespace onnxinfer::gst
