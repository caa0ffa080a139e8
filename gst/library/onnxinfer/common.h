/* What the other headers share. */
#pragma once

#include <gst/gst.h>

#define ONNX_INFER_API __attribute__((visibility("default")))

/**
 * ONNX_INFER_FRAME:
 *
 * In place of an object's id: the frame as a whole.
 */
#define ONNX_INFER_FRAME (-1)
