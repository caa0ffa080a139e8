#include "gst/core/tensor_groups.h"

#include <fmt/ranges.h>

#include <cmath>

namespace onnxinfer::gst {
namespace {

constexpr const char *kGroupsField = "tensors";
constexpr std::string_view kSsdGroup = "ssd-mobilenet-v1-variant-1-out";

const GstStructure *groupsIn(const GstCaps *caps, guint index)
{
    const GValue *field =
        gst_structure_get_value(gst_caps_get_structure(caps, index), kGroupsField);
    return field && GST_VALUE_HOLDS_STRUCTURE(field) ? gst_value_get_structure(field) : nullptr;
}

std::string stridedCapsOf(const TensorInfo &output, const ModelProfile &profile)
{
    const std::string &id = profile.tensorIds.at(output.name);
    Shape dims = output.type.shape;
    std::ranges::replace(dims, kFreeAxis, 0);
    // Its decoder reads any number of boxes, but links only if the caps leave that open.
    if (profile.tensorGroup == kSsdGroup && dims.size() > 1)
        dims[1] = 0;
    const DataType element = output.type.element;
    return fmt::format(
        "(GstCaps)[tensor/strided,tensor-id=(string){},dims=(int)<{}>,dims-order={},type={}]", id,
        fmt::join(dims, ","),
        profile.columnMajorOutputs.contains(output.name) ? "col-major" : "row-major",
        toString(element == DataType::Bool ? DataType::UInt8 : element));
}

/// Takes boxes from the model's input to the buffer.
class BoxPlacer {
public:
    BoxPlacer(const vision::Mapping &mapping, const vision::Rect &picture)
        : toFrame_(mapping.toFrame), picture_(picture)
    {
    }

    vision::Box operator()(const vision::Box &box) const
    {
        const vision::Box inside = clip(toFrame_(box), {0, 0, picture_.width, picture_.height});
        return {inside.x + float(picture_.x), inside.y + float(picture_.y), std::max(inside.w, 0.f),
                std::max(inside.h, 0.f)};
    }

private:
    vision::Affine toFrame_;
    vision::Rect picture_;
};

/// The first four rows hold centres and sizes, in pixels.
void placeYoloBoxes(std::span<float> rows, size_t count, const BoxPlacer &place)
{
    for (size_t i = 0; i < count; ++i) {
        float &x = rows[i], &y = rows[count + i];
        float &w = rows[2 * count + i], &h = rows[3 * count + i];
        const vision::Box box = place({x - w / 2, y - h / 2, w, h});
        x = centreOf(box).x;
        y = centreOf(box).y;
        w = box.w;
        h = box.h;
    }
}

/// Each box is two corners, in fractions. `x` is 0 or 1: where that comes in a corner.
void placeCorners(std::span<float> boxes, size_t x, const vision::Mapping &mapping,
                  const vision::Rect &picture)
{
    const vision::Affine toPixels{.xx = float(mapping.inputWidth),
                                  .yy = float(mapping.inputHeight)};
    const vision::Affine toFractions{.xx = 1 / float(picture.width),
                                     .yy = 1 / float(picture.height)};
    const BoxPlacer place(mapping, picture);
    for (size_t i = 0; i < boxes.size(); i += 4) {
        float &left = boxes[i + x], &top = boxes[i + 1 - x];
        float &right = boxes[i + 2 + x], &bottom = boxes[i + 3 - x];
        const vision::Box box =
            toFractions(place(toPixels(vision::Box{left, top, right - left, bottom - top})));
        left = box.x;
        top = box.y;
        right = box.x + box.w;
        bottom = box.y + box.h;
    }
}

/// The decoder looks for the frame in the middle of the prototypes, with its shape kept.
std::vector<float> centredPrototypes(std::span<const float> planes, int width, int height,
                                     const vision::Mapping &mapping, const vision::Rect &picture)
{
    const float step =
        std::max(float(picture.width) / float(width), float(picture.height) / float(height));
    const vision::Affine toFrame{
        .xx = step,
        .x0 = (float(picture.width) - step * float(width)) / 2 - float(picture.x),
        .yy = step,
        .y0 = (float(picture.height) - step * float(height)) / 2 - float(picture.y)};
    const vision::Affine toCells{.xx = float(width) / float(mapping.inputWidth),
                                 .yy = float(height) / float(mapping.inputHeight)};
    const vision::Affine toSource = toCells(mapping.toFrame.inverse()(toFrame));

    std::vector<size_t> sources;
    for (int row = 0; row < height; ++row) {
        for (int column = 0; column < width; ++column) {
            const auto [x, y] = toSource(vision::Point{float(column) + 0.5f, float(row) + 0.5f});
            sources.push_back(size_t(std::clamp(y, 0.f, float(height - 1))) * width +
                              size_t(std::clamp(x, 0.f, float(width - 1))));
        }
    }
    std::vector<float> centred(planes.size());
    for (size_t plane = 0; plane < planes.size(); plane += sources.size()) {
        std::ranges::transform(sources, &centred[plane],
                               [&](size_t source) { return planes[plane + source]; });
    }
    return centred;
}

} // namespace

CapsPtr withTensorGroup(const GstCaps *video, const ModelProfile &profile,
                        std::span<const TensorInfo> outputs)
{
    CapsPtr caps(gst_caps_copy(video));
    // By name and from text, so that a build for 1.26 does the same under 1.28.
    const GType listType = g_type_from_name("GstValueUniqueList");
    if (!ONNXINFER_TENSOR_META || listType == 0 || profile.tensorGroup.empty())
        return caps;

    std::vector<std::string> tensors;
    for (const TensorInfo &output : outputs) {
        if (profile.tensorIds.contains(output.name))
            tensors.push_back(stridedCapsOf(output, profile));
    }
    if (tensors.empty())
        return caps;
    GValue list = G_VALUE_INIT;
    const Handle<GValue, g_value_unset> owner(g_value_init(&list, listType));
    require(gst_value_deserialize(&list, fmt::format("{{{}}}", fmt::join(tensors, ",")).c_str()),
            "the ids in the .modelinfo cannot stand in caps; use letters, digits and hyphens");

    GstStructure *fields = gst_caps_get_structure(caps.get(), 0);
    const GstStructure *earlier = groupsIn(video, 0);
    const Handle<GstStructure, gst_structure_free> groups(
        earlier ? gst_structure_copy(earlier) : gst_structure_new_empty("tensorgroups"));
    gst_structure_set_value(groups.get(), profile.tensorGroup.c_str(), &list);
    gst_structure_set(fields, kGroupsField, GST_TYPE_STRUCTURE, groups.get(), nullptr);
    return caps;
}

CapsPtr withoutTensorGroups(const GstCaps *video)
{
    CapsPtr caps(gst_caps_copy(video));
    for (guint i = 0; i < gst_caps_get_size(video); ++i)
        gst_structure_remove_field(gst_caps_get_structure(caps.get(), i), kGroupsField);
    return caps;
}

bool lacksTensorGroups(const GstCaps *video, GstPad *pad)
{
    const CapsPtr wanted(gst_pad_peer_query_caps(pad, nullptr));
    const GstStructure *given = groupsIn(video, 0);
    const guint choices = gst_caps_get_size(wanted.get());
    for (guint choice = 0; choice < choices; ++choice) {
        const GstStructure *groups = groupsIn(wanted.get(), choice);
        bool hasAll = true;
        for (int i = 0; groups && i < gst_structure_n_fields(groups); ++i)
            hasAll &=
                given && gst_structure_has_field(given, gst_structure_nth_field_name(groups, i));
        if (hasAll)
            return false;
    }
    return choices > 0;
}

std::optional<std::vector<float>> placedInFrame(std::string_view id, std::string_view group,
                                                const Shape &shape, std::span<const float> values,
                                                const vision::Mapping &mapping,
                                                const vision::Rect &picture)
{
    if (values.empty() || shape.size() < 3 || shape[0] != 1)
        return std::nullopt;
    if (id == "yolo-v8-segmentation-out-protos" && shape.size() == 4)
        return centredPrototypes(values, int(shape[3]), int(shape[2]), mapping, picture);

    const bool isYolo =
        (id == "yolo-v8-out" || id == "yolo-v8-segmentation-out-detections") && shape[1] > 4;
    const bool isSsd =
        (id == "ssd-mobilenet-v1-variant-1-out-boxes" || id == "Gst.Model.ObjectDetector.Boxes") &&
        shape[2] == 4;
    if (shape.size() != 3 || !(isYolo || isSsd))
        return std::nullopt;
    std::vector<float> placed(values.begin(), values.end());
    if (isYolo)
        placeYoloBoxes(placed, size_t(shape[2]), BoxPlacer(mapping, picture));
    else // UltraFace shares the id, but not the order.
        placeCorners(placed, group.starts_with("ultra-lightweight-face") ? 0 : 1, mapping, picture);
    return placed;
}

} // namespace onnxinfer::gst
