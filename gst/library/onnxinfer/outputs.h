/* A model's output tensors, before any decoding. */
#pragma once

#include <onnxinfer/common.h>

G_BEGIN_DECLS

/**
 * OnnxInferTensor:
 *
 * One output. It never changes, and holds no buffer.
 */
typedef struct OnnxInferTensor OnnxInferTensor;

/**
 * OnnxInferOutputs:
 *
 * The outputs of one run of a model, on a whole frame or on a crop. They never change.
 */
typedef struct OnnxInferOutputs OnnxInferOutputs;

#define ONNX_INFER_TYPE_TENSOR (onnx_infer_tensor_get_type())
#define ONNX_INFER_TYPE_OUTPUTS (onnx_infer_outputs_get_type())

ONNX_INFER_API GType onnx_infer_tensor_get_type(void);
ONNX_INFER_API GType onnx_infer_outputs_get_type(void);

/**
 * onnx_infer_tensor_ref: (skip)
 *
 * Returns: (transfer full): @tensor
 */
ONNX_INFER_API OnnxInferTensor *onnx_infer_tensor_ref(OnnxInferTensor *tensor);

/**
 * onnx_infer_tensor_unref: (skip)
 */
ONNX_INFER_API void onnx_infer_tensor_unref(OnnxInferTensor *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OnnxInferTensor, onnx_infer_tensor_unref)

/**
 * onnx_infer_tensor_get_name:
 *
 * Returns: its name in the model
 */
ONNX_INFER_API const gchar *onnx_infer_tensor_get_name(OnnxInferTensor *tensor);

/**
 * onnx_infer_tensor_get_element_type:
 *
 * Returns: `float32`, `int64`, `bool` and so on, as both the caps and NumPy spell them
 */
ONNX_INFER_API const gchar *onnx_infer_tensor_get_element_type(OnnxInferTensor *tensor);

/**
 * onnx_infer_tensor_get_shape:
 * @rank: (out) (optional): the number of axes
 *
 * Returns: (transfer none) (array length=rank): their lengths, outermost first
 */
ONNX_INFER_API const gint64 *onnx_infer_tensor_get_shape(OnnxInferTensor *tensor, gsize *rank);

/**
 * onnx_infer_tensor_get_bytes:
 *
 * Returns: (transfer none): its elements in their own type, dense and in the order of the shape
 */
ONNX_INFER_API GBytes *onnx_infer_tensor_get_bytes(OnnxInferTensor *tensor);

/**
 * onnx_infer_tensor_get_floats:
 * @count: (out) (optional): the number of elements
 *
 * Returns: (transfer none) (array length=count): its elements, converted if they have another type
 */
ONNX_INFER_API const gfloat *onnx_infer_tensor_get_floats(OnnxInferTensor *tensor, gsize *count);

/**
 * onnx_infer_outputs_from_buffer:
 * @buffer: a video frame from `tensordecode decoder=raw`
 *
 * Returns: (transfer container) (element-type OnnxInferOutputs): one for each run, and none if the
 *   frame was skipped; free them with g_ptr_array_unref()
 */
ONNX_INFER_API GPtrArray *onnx_infer_outputs_from_buffer(GstBuffer *buffer);

/**
 * onnx_infer_outputs_from_sample:
 * @sample: such a frame, or one run's `application/x-tensors` straight from onnxinfer
 * @error: why not
 *
 * Tensors straight from onnxinfer tell nothing of the model's name, its input or the frame.
 *
 * Returns: (transfer container) (element-type OnnxInferOutputs): as
 *   onnx_infer_outputs_from_buffer(), or %NULL if the tensors do not fit their caps
 */
ONNX_INFER_API GPtrArray *onnx_infer_outputs_from_sample(GstSample *sample, GError **error);

/**
 * onnx_infer_outputs_ref: (skip)
 *
 * Returns: (transfer full): @outputs
 */
ONNX_INFER_API OnnxInferOutputs *onnx_infer_outputs_ref(OnnxInferOutputs *outputs);

/**
 * onnx_infer_outputs_unref: (skip)
 */
ONNX_INFER_API void onnx_infer_outputs_unref(OnnxInferOutputs *outputs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OnnxInferOutputs, onnx_infer_outputs_unref)

/**
 * onnx_infer_outputs_get_n_tensors:
 *
 * Returns: how many outputs the model has
 */
ONNX_INFER_API guint onnx_infer_outputs_get_n_tensors(OnnxInferOutputs *outputs);

/**
 * onnx_infer_outputs_get_tensor:
 * @index: in the model's order
 *
 * Returns: (transfer none) (nullable): that output, or %NULL past the last
 */
ONNX_INFER_API OnnxInferTensor *onnx_infer_outputs_get_tensor(OnnxInferOutputs *outputs,
                                                              guint index);

/**
 * onnx_infer_outputs_find_tensor:
 * @name: an output's name, or its id in the .modelinfo
 *
 * Returns: (transfer none) (nullable): that output, or %NULL
 */
ONNX_INFER_API OnnxInferTensor *onnx_infer_outputs_find_tensor(OnnxInferOutputs *outputs,
                                                               const gchar *name);

/**
 * onnx_infer_outputs_get_model:
 *
 * Returns: the model's file name without its suffix
 */
ONNX_INFER_API const gchar *onnx_infer_outputs_get_model(OnnxInferOutputs *outputs);

/**
 * onnx_infer_outputs_get_object_id:
 *
 * Returns: the object that was cropped, or %ONNX_INFER_FRAME
 */
ONNX_INFER_API gint onnx_infer_outputs_get_object_id(OnnxInferOutputs *outputs);

/**
 * onnx_infer_outputs_get_input_size:
 * @width: (out): of the picture that the model saw
 * @height: (out): likewise
 */
ONNX_INFER_API void onnx_infer_outputs_get_input_size(OnnxInferOutputs *outputs, gint *width,
                                                      gint *height);

/**
 * onnx_infer_outputs_map_to_frame:
 * @x: in the pixels of the picture that the model saw
 * @y: likewise
 * @frame_x: (out): in the stored pixels of the frame, as it left tensordecode
 * @frame_y: (out): likewise
 *
 * Undoes the crop, turn, scaling and padding.
 */
ONNX_INFER_API void onnx_infer_outputs_map_to_frame(OnnxInferOutputs *outputs, gfloat x, gfloat y,
                                                    gfloat *frame_x, gfloat *frame_y);

G_END_DECLS
