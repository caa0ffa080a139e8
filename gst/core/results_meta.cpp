#include "gst/core/results_meta.h"

#include "gst/core/cpp_meta.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {
namespace {

struct ResultsTraits {
    using Value = vision::Results;
    static constexpr const char *kApiName = "OnnxInferResultsMetaAPI";
    static constexpr const char *kName = "OnnxInferResultsMeta";
    static constexpr const char *kTags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};

    static bool transform(Value &results, GQuark type, void *data)
    {
        if (!GST_VIDEO_META_TRANSFORM_IS_SCALE(type))
            return GST_META_TRANSFORM_IS_COPY(type);
        const auto &scale = *static_cast<GstVideoMetaTransform *>(data);
        const auto ratio = [](int to, int from) { return float(to) / float(from); };
        vision::transform(results, {.xx = ratio(scale.out_info->width, scale.in_info->width),
                                    .yy = ratio(scale.out_info->height, scale.in_info->height)});
        return true;
    }
};

using ResultsMeta = CppMeta<ResultsTraits>;

} // namespace

const vision::Results *findResults(GstBuffer *frame)
{
    return ResultsMeta::find(frame);
}

vision::Results &ensureResults(GstBuffer *frame)
{
    return ResultsMeta::ensure(frame);
}

} // namespace onnxinfer::gst
