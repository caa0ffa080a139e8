/* Telling the elements' warnings on the bus apart. */
#pragma once

#include "common.h"

G_BEGIN_DECLS

/**
 * OnnxInferWarning:
 * @ONNX_INFER_WARNING_FALLBACK: the CPU has taken over from a device
 * @ONNX_INFER_WARNING_DEVICE_UNUSED: the device takes no part of the model
 * @ONNX_INFER_WARNING_PROVIDER: a vendor's runtime leaves some of the model to its own CPU
 * @ONNX_INFER_WARNING_MODEL: a part of the model will fail if the data leads there
 * @ONNX_INFER_WARNING_BATCH_UNUSED: the model cannot run in batches
 * @ONNX_INFER_WARNING_SWAP_REFUSED: a new model cannot run, and the old one stays
 * @ONNX_INFER_WARNING_SETTINGS_REFUSED: properties that were set while playing do not work, and the
 * earlier ones stay
 * @ONNX_INFER_WARNING_NOT_DECODING: frames pass without results until the settings fit the model
 * @ONNX_INFER_WARNING_SETTING_UNUSED: a property has no effect
 * @ONNX_INFER_WARNING_GUESSED_INPUT: the model's pictures are prepared with defaults
 * @ONNX_INFER_WARNING_UNKNOWN_LABEL: a list of labels has one that no object can have
 * @ONNX_INFER_WARNING_NO_RESULTS: an element needs results, and no model before it gives any
 * @ONNX_INFER_WARNING_FALLING_BEHIND: a live source is faster than the model
 * @ONNX_INFER_WARNING_TOO_SLOW: the model takes longer than max-latency-ms
 * @ONNX_INFER_WARNING_OBJECTS_SKIPPED: a frame has more objects than max-latency-ms has time for
 *
 * The codes in the domain %ONNX_INFER_WARNING. Later releases may add more.
 */
typedef enum {
    ONNX_INFER_WARNING_FALLBACK,
    ONNX_INFER_WARNING_DEVICE_UNUSED,
    ONNX_INFER_WARNING_PROVIDER,
    ONNX_INFER_WARNING_MODEL,
    ONNX_INFER_WARNING_BATCH_UNUSED,
    ONNX_INFER_WARNING_SWAP_REFUSED,
    ONNX_INFER_WARNING_SETTINGS_REFUSED,
    ONNX_INFER_WARNING_NOT_DECODING,
    ONNX_INFER_WARNING_SETTING_UNUSED,
    ONNX_INFER_WARNING_GUESSED_INPUT,
    ONNX_INFER_WARNING_UNKNOWN_LABEL,
    ONNX_INFER_WARNING_NO_RESULTS,
    ONNX_INFER_WARNING_FALLING_BEHIND,
    ONNX_INFER_WARNING_TOO_SLOW,
    ONNX_INFER_WARNING_OBJECTS_SKIPPED,
    ONNX_INFER_WARNING_REUSE_UNUSED,
} OnnxInferWarning;

/**
 * ONNX_INFER_WARNING:
 *
 * The domain of the #GError in each warning that our elements post.
 */
#define ONNX_INFER_WARNING (onnx_infer_warning_quark())

ONNX_INFER_API GQuark onnx_infer_warning_quark(void);

G_END_DECLS
