#include "gst/core/results_meta.h"

#include "gst/core/cpp_meta.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {
namespace {

struct ResultsTraits {
    struct Value {
        vision::Results results;
        vision::Rect picture;
    };

    static constexpr const char *kApiName = "OnnxInferResultsMetaAPI";
    static constexpr const char *kName = "OnnxInferResultsMeta";
    static constexpr const char *kTags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};

    static bool transform(Value &value, GQuark type, void *data)
    {
        if (!GST_VIDEO_META_TRANSFORM_IS_SCALE(type))
            return GST_META_TRANSFORM_IS_COPY(type);
        const auto &scale = *static_cast<GstVideoMetaTransform *>(data);
        const auto ratio = [](int to, int from) { return float(to) / float(from); };
        vision::transform(value.results,
                          {.xx = ratio(scale.out_info->width, scale.in_info->width),
                           .yy = ratio(scale.out_info->height, scale.in_info->height)});
        value.picture = {0, 0, scale.out_info->width, scale.out_info->height};
        return true;
    }
};

using ResultsMeta = CppMeta<ResultsTraits>;

} // namespace

void writeResults(GstBuffer *frame, vision::Results results, const vision::Rect &picture)
{
    ResultsMeta::ensure(frame) = {std::move(results), picture};
}

std::optional<vision::Results> readResults(GstBuffer *frame, const vision::Rect &picture)
{
    const auto *stored = ResultsMeta::find(frame);
    if (!stored)
        return std::nullopt;
    vision::Results results = stored->results;
    if (const vision::Rect &before = stored->picture; before != picture)
        crop(results, {picture.x - before.x, picture.y - before.y, picture.width, picture.height});
    return results;
}

} // namespace onnxinfer::gst
