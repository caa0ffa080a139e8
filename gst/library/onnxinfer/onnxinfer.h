/* The library for applications of gst-onnxinfer: pkg-config --cflags --libs onnxinfer-1.0 */
#pragma once

#include <onnxinfer/decoder.h>
#include <onnxinfer/outputs.h>
#include <onnxinfer/results.h>
#include <onnxinfer/warnings.h>
