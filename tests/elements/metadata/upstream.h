// For tests that meet GStreamer's own analytics elements.
#pragma once

#include "tests/elements/inference/pipeline.h"
#include "tests/elements/metadata/analytics_support.h"
#include "tests/support/model_builder.h"

#include <map>

namespace onnxinfer::gst {

inline bool hasElement(const char *name)
{
    return ObjectPtr<GstElementFactory>(gst_element_factory_find(name)) != nullptr;
}

/// A model for pictures of 64x64 whose outputs never change.
inline test::ModelBuilder constantModel(const std::map<std::string, Tensor> &outputs)
{
    test::ModelBuilder model;
    model.input("images", {DataType::Float32, {1, 3, 64, 64}});
    for (const auto &[name, values] : outputs) {
        model.constant(name + "-values", values)
            .node("Identity", {name + "-values"}, {name})
            .output(name, values.type());
    }
    return model;
}

/// A YOLOv8's output for that size, in which only the first cell has anything.
inline Tensor yoloRows(const std::vector<float> &first)
{
    constexpr int64_t kCells = 84;
    const Tensor rows({DataType::Float32, {1, std::ssize(first), kCells}});
    for (size_t i = 0; i < first.size(); ++i)
        rows.values<float>()[i * kCells] = first[i];
    return rows;
}

} // namespace onnxinfer::gst
