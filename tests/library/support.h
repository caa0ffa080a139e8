// Scoped use of the C API.
#pragma once

#include "tests/elements/inference/pipeline.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <onnxinfer/onnxinfer.h>

namespace onnxinfer::gst {

using ResultsPtr = Handle<OnnxInferResults, onnx_infer_results_unref>;
using ArrayPtr = Handle<GPtrArray, g_ptr_array_unref>;

template <typename T>
std::vector<T> takeItems(GPtrArray *array)
{
    const ArrayPtr owner(array);
    std::vector<T> items(array->len);
    for (size_t i = 0; i < items.size(); ++i)
        items[i] = *static_cast<T *>(array->pdata[i]);
    return items;
}

inline Json jsonOf(OnnxInferResults *results)
{
    return Json::parse(StringPtr(onnx_infer_results_to_json(results)).get());
}

inline Json boxIn(const Json &object)
{
    return {object["x"], object["y"], object["w"], object["h"]};
}

/// Red, and with sides of other lengths than any model's.
inline std::string wideVideo(int frames)
{
    return fmt::format("videotestsrc num-buffers={} pattern=red ! "
                       "video/x-raw,format=RGB,width=320,height=160,framerate=10/1",
                       frames);
}

inline std::string inferring(const std::string &model, const std::string &decoding = "")
{
    return fmt::format(" ! tensorconvert color-order=rgb scale=1 fit=stretch ! onnxinfer model={} "
                       "! tensordecode {}",
                       model, decoding);
}

/// The first sample that a line gives to an appsink.
inline SamplePtr firstSample(const std::string &line)
{
    const Pipeline pipeline(line + " ! appsink name=out sync=false");
    EXPECT_TRUE(pipeline.setState(GST_STATE_PLAYING));
    return pipeline.pull();
}

} // namespace onnxinfer::gst
