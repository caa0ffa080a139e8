/* Decoders of an application's own, for `tensordecode custom-decoder=NAME`. */
#pragma once

#include <onnxinfer/outputs.h>
#include <onnxinfer/results.h>

G_BEGIN_DECLS

/**
 * OnnxInferDecodeFunc:
 * @outputs: those of one run
 * @results: empty; to be filled, in the pixels of the picture that the model saw
 * @user_data: (closure): as given
 * @error: why the outputs cannot be decoded
 *
 * Says what the outputs hold. tensordecode then applies those of its properties that are set, and
 * moves the results to the frame. It runs on the streaming thread, and so for several streams at
 * once.
 *
 * Returns: %TRUE, or %FALSE to end the stream with an error
 */
typedef gboolean (*OnnxInferDecodeFunc)(OnnxInferOutputs *outputs, OnnxInferResults *results,
                                        gpointer user_data, GError **error);

/**
 * onnx_infer_register_decoder:
 * @name: for the property `custom-decoder`, and the .modelinfo's key of that name
 * @func: (scope notified): the decoder
 * @user_data: for @func
 * @destroy: (nullable): frees @user_data once the name is given up and no stream uses it
 *
 * Takes the place of an earlier decoder of this name, for the streams that start from now on.
 */
ONNX_INFER_API void onnx_infer_register_decoder(const gchar *name, OnnxInferDecodeFunc func,
                                                gpointer user_data, GDestroyNotify destroy);

/**
 * onnx_infer_unregister_decoder:
 * @name: as it was registered
 *
 * Streams that use it carry on.
 */
ONNX_INFER_API void onnx_infer_unregister_decoder(const gchar *name);

G_END_DECLS
