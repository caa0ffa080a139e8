#include "gst/library/metas/matrix_transform.h"

#include "gst/library/metas/meta_values.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {
namespace {

/// GstVideoMetaTransformMatrix, so that a build for an earlier release follows it too.
struct MatrixArguments {
    const GstVideoInfo *in;
    GstVideoRectangle from;
    const GstVideoInfo *out;
    GstVideoRectangle to;
    float matrix[3][3];
};

#if GST_CHECK_VERSION(1, 28, 0)
static_assert(sizeof(MatrixArguments) == sizeof(GstVideoMetaTransformMatrix) &&
              offsetof(MatrixArguments, to) ==
                  offsetof(GstVideoMetaTransformMatrix, out_rectangle));
#endif

vision::Box extentOf(const GstVideoRectangle &rectangle)
{
    return {float(rectangle.x), float(rectangle.y), float(rectangle.w), float(rectangle.h)};
}

} // namespace

std::optional<PictureMove> pictureMoveOf(GQuark type, const void *data)
{
    static const GQuark matrixType = g_quark_from_string("gst-video-matrix");
    if (type != matrixType)
        return std::nullopt;
    const auto &[in, from, out, to, m] = *static_cast<const MatrixArguments *>(data);
    const bool isUpright = (m[0][1] == 0 && m[1][0] == 0) || (m[0][0] == 0 && m[1][1] == 0);
    if (!isUpright || m[2][0] != 0 || m[2][1] != 0 || m[2][2] != 1)
        return std::nullopt;

    PictureMove move{.affine = {m[0][0], m[0][1], m[0][2] + float(to.x), m[1][0], m[1][1],
                                m[1][2] + float(to.y)},
                     .frame = {0, 0, out->width, out->height}};
    move.affine = move.affine(vision::Affine{.x0 = -float(from.x), .y0 = -float(from.y)});
    // videoflip counts from the centres of pixels, which would leave their edges one short.
    const vision::Box landed = move.affine(extentOf(from));
    if (const float gap = float(to.x) - landed.x; std::abs(gap) <= 1)
        move.affine.x0 += gap;
    if (const float gap = float(to.y) - landed.y; std::abs(gap) <= 1)
        move.affine.y0 += gap;

    if (const vision::Box shown = clip(extentOf(to), move.frame); shown.w > 0 && shown.h > 0)
        move.shown = wholePixels(shown, {});
    move.cuts = wholePixels(move.affine(extentOf({0, 0, in->width, in->height})), {}) != move.shown;
    return move;
}

} // namespace onnxinfer::gst
