#include "gst/core/video_formats.h"

#include "gst/core/caps_features.h"
#include "gst/core/neighbours.h"

#include <algorithm>
#include <vector>

namespace onnxinfer::gst {
namespace {

constexpr const char *kDrmField = "drm-format";
constexpr const char *kDmaDrm = "DMA_DRM";

/// The kernel's names, as caps spell them, and GStreamer's. Its own table came only with 1.24, and
/// has tiles only from 1.26.
constexpr std::pair<const char *, const char *> kDrmNames[] = {
    {"NV12", "NV12"},
    {"YU12", "I420"},
    {"YV12", "YV12"},
    {"NV21", "NV21"},
    {"NV16", "NV16"},
    {"NV61", "NV61"},
    {"NV24", "NV24"},
    {"YU16", "Y42B"},
    {"YU24", "Y444"},
    {"YUYV", "YUY2"},
    {"YVYU", "YVYU"},
    {"UYVY", "UYVY"},
    {"VYUY", "VYUY"},
    {"AYUV", "VUYA"},
    {"P010", "P010_10LE"},
    {"P012", "P012_LE"},
    {"Y210", "Y210"},
    {"Y410", "Y410"},
    {"NV15", "NV12_10LE40"},
    {"NV20", "NV16_10LE40"},
    {"R8  ", "GRAY8"},
    {"R16 ", "GRAY16_LE"},
    {"RG16", "RGB16"},
    {"BG24", "RGB"},
    {"RG24", "BGR"},
    {"AB24", "RGBA"},
    {"XB24", "RGBx"},
    {"AR24", "BGRA"},
    {"XR24", "BGRx"},
    {"BA24", "ARGB"},
    {"BX24", "xRGB"},
    {"RA24", "ABGR"},
    {"RX24", "xBGR"},
    {"AR30", "BGR10A2_LE"},
    {"NV12:0x0400000000000001", "NV12_64Z32"},
    {"NV12:0x0600000000000001", "NV12_4L4"},
    {"NV15:0x0600000000000001", "NV12_10LE40_4L4"},
    {"NV12:0x0b00000000000001", "NV12_16L32S"},
    {"NV15:0x0b00000000010001", "MT2110T"},
    {"NV15:0x0b00000000020001", "MT2110R"},
};
/// What a Raspberry Pi's H.265 decoder gives.
constexpr StoredFormat kBroadcomColumns{"NV12:0x0700000000000004", GST_VIDEO_FORMAT_NV12,
                                        GST_VIDEO_FORMAT_NV12, true};

std::span<const GstVideoFormat> rawFormats()
{
    guint count = 0;
    const GstVideoFormat *formats = gst_video_formats_raw(&count);
    return {formats, count};
}

/// The nearest that loses no colour, nor any of ten bits.
GstVideoFormat plainFormatFor(const GstVideoFormatInfo &format)
{
    const bool isDeep = format.depth[0] > 8;
    if (isPlain(format))
        return format.format;
    if (GST_VIDEO_FORMAT_INFO_IS_GRAY(&format))
        return GST_VIDEO_FORMAT_GRAY16_LE;
    if (GST_VIDEO_FORMAT_INFO_IS_RGB(&format))
        return isDeep ? GST_VIDEO_FORMAT_GBR_10LE : GST_VIDEO_FORMAT_RGBx;
    if (format.h_sub[1] > 0)
        return isDeep ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12;
    if (format.w_sub[1] > 0)
        return isDeep ? GST_VIDEO_FORMAT_I422_10LE : GST_VIDEO_FORMAT_Y42B;
    return GST_VIDEO_FORMAT_Y444_10LE;
}

std::vector<StoredFormat> listStoredFormats()
{
    std::vector<StoredFormat> formats;
    for (const auto &[drmName, name] : kDrmNames) {
        if (const GstVideoFormat format = gst_video_format_from_string(name))
            formats.push_back(
                {drmName, format, plainFormatFor(*gst_video_format_get_info(format))});
    }
    formats.push_back(kBroadcomColumns);
    for (const GstVideoFormat format : rawFormats()) {
        const GstVideoFormatInfo &info = *gst_video_format_get_info(format);
        if (!isPlain(info) && info.unpack_func && !GST_VIDEO_FORMAT_INFO_HAS_PALETTE(&info))
            formats.push_back({nullptr, format, plainFormatFor(info)});
    }
    return formats;
}

const std::vector<StoredFormat> &storedFormats()
{
    static const std::vector<StoredFormat> kFormats = listStoredFormats();
    return kFormats;
}

/// A field that is left out allows anything.
bool allows(const GstStructure *fields, const char *field, std::string_view name)
{
    const GValue *value = gst_structure_get_value(fields, field);
    const auto isName = [&](const GValue *one) {
        return G_VALUE_HOLDS_STRING(one) && g_value_get_string(one) &&
               g_value_get_string(one) == name;
    };
    if (!value)
        return true;
    if (G_VALUE_TYPE(value) != GST_TYPE_LIST)
        return isName(value);
    for (guint i = 0; i < gst_value_list_get_size(value); ++i) {
        if (isName(gst_value_list_get_value(value, i)))
            return true;
    }
    return false;
}

bool allows(const GstStructure *fields, GstVideoFormat format)
{
    return allows(fields, "format", gst_video_format_to_string(format));
}

bool allows(const GstStructure *fields, const StoredFormat &stored)
{
    return stored.drmFormat
               ? allows(fields, "format", kDmaDrm) && allows(fields, kDrmField, stored.drmFormat)
               : allows(fields, stored.format);
}

/// `fields` with one of `names` in `field`. Empty if there is none.
CapsPtr withOneOf(const GstStructure *fields, const char *field,
                  const std::vector<const char *> &names)
{
    if (names.empty())
        return CapsPtr(gst_caps_new_empty());
    CapsPtr caps(gst_caps_new_full(gst_structure_copy(fields), nullptr));
    GValue list = G_VALUE_INIT;
    gst_value_list_init(&list, names.size());
    for (const char *name : names) {
        GValue value = G_VALUE_INIT;
        g_value_set_static_string(g_value_init(&value, G_TYPE_STRING), name);
        gst_value_list_append_and_take_value(&list, &value);
    }
    GstStructure *own = gst_caps_get_structure(caps.get(), 0);
    gst_structure_remove_field(own, kDrmField);
    gst_structure_set_value(own, field,
                            names.size() == 1 ? gst_value_list_get_value(&list, 0) : &list);
    g_value_unset(&list);
    return caps;
}

CapsPtr storedFormsIf(const GstCaps *plain, const auto &isWanted)
{
    CapsPtr forms(gst_caps_new_empty());
    for (guint i = 0; i < gst_caps_get_size(plain); ++i) {
        const GstStructure *fields = gst_caps_get_structure(plain, i);
        std::vector<const char *> names;
        std::vector<const char *> drmNames;
        for (const StoredFormat &stored : storedFormats()) {
            if (!isWanted(stored) || !allows(fields, stored.plain))
                continue;
            if (stored.drmFormat)
                drmNames.push_back(stored.drmFormat);
            else
                names.push_back(gst_video_format_to_string(stored.format));
        }
        CapsPtr inDmaBufs = inMemory(withOneOf(fields, kDrmField, drmNames).get(), kDmaBufFeature);
        gst_caps_set_simple(inDmaBufs.get(), "format", G_TYPE_STRING, kDmaDrm, nullptr);
        forms = joined(joined(std::move(forms), std::move(inDmaBufs)),
                       withOneOf(fields, "format", names));
    }
    return forms;
}

/// A source that can give anything picks the first, which should be a cheap and common one.
const std::vector<GstVideoFormat> &plainFormats()
{
    static const std::vector<GstVideoFormat> kFormats = [] {
        std::vector formats{GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12};
        for (const GstVideoFormat format : rawFormats()) {
            if (isPlain(*gst_video_format_get_info(format)) &&
                std::ranges::count(formats, format) == 0)
                formats.push_back(format);
        }
        return formats;
    }();
    return kFormats;
}

} // namespace

unsigned colorComponents(const GstVideoFormatInfo &format)
{
    return GST_VIDEO_FORMAT_INFO_IS_GRAY(&format) ? 1 : 3;
}

bool isPlain(const GstVideoFormatInfo &format)
{
    constexpr unsigned irregular =
        GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_PALETTE | GST_VIDEO_FORMAT_FLAG_TILED;
    // GStreamer's table has the wrong byte order for v216, and U and V swapped for VYUY.
    if (format.format == GST_VIDEO_FORMAT_v216 || format.format == GST_VIDEO_FORMAT_VYUY)
        return false;
    // IYU1's luma samples come in pairs, which its pixel stride of 0 stands for.
    if ((format.flags & irregular) != 0 || format.n_components == 0 || format.pixel_stride[0] == 0)
        return false;
    for (unsigned c = 0; c < colorComponents(format); ++c) {
        if (format.depth[c] != format.depth[0] || format.shift[c] != format.shift[0])
            return false;
    }
    const unsigned depth = format.depth[0];
    const bool sharesWord =
        format.n_planes == 1 && format.n_components > 1 && format.poffset[0] == format.poffset[1];
    return !sharesWord && (depth == 8 ? format.shift[0] == 0 : depth > 8 && depth <= 16);
}

const StoredFormat *storedFormatOf(const GstCaps *caps)
{
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    const auto found = std::ranges::find_if(storedFormats(), [&](const StoredFormat &stored) {
        return gst_structure_has_field(fields, stored.drmFormat ? kDrmField : "format") &&
               (stored.drmFormat || isInSystemMemory(caps)) && allows(fields, stored);
    });
    return found == storedFormats().end() ? nullptr : &*found;
}

void requireReadable(const GstCaps *caps, GstPad *sinkPad)
{
    const char *layout = gst_structure_get_string(gst_caps_get_structure(caps, 0), kDrmField);
    if (!layout || storedFormatOf(caps))
        return;
    std::string decoder;
    walk(sinkPad, [&](const Neighbour &neighbour) {
        if (isVideoDecoder(gst_element_get_factory(neighbour.element)))
            decoder = factoryNameOf(neighbour.element);
        return !decoder.empty();
    });
    fail("frames come in dma-bufs of drm-format={}, which only their device can read; {}", layout,
         decoder.empty()
             ? "have their source give video/x-raw, or put its converter before tensorconvert"
             : fmt::format("set GST_PLUGIN_FEATURE_RANK={}:NONE to decode them another way",
                           decoder));
}

CapsPtr plainVideoCaps()
{
    return CapsPtr(gst_video_make_raw_caps(plainFormats().data(), plainFormats().size()));
}

CapsPtr linearDmaBufCaps()
{
    return storedFormsIf(plainVideoCaps().get(),
                         [](const StoredFormat &stored) { return !stored.needsUnpacking(); });
}

CapsPtr refusableVideoCaps()
{
    return inMemory(
        CapsPtr(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, kDmaDrm, nullptr))
            .get(),
        kDmaBufFeature);
}

CapsPtr storedFormsOf(const GstCaps *plain)
{
    return storedFormsIf(plain, [](const StoredFormat &) { return true; });
}

CapsPtr plainFormsOf(const GstCaps *caps)
{
    CapsPtr forms(gst_caps_new_empty());
    for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
        const GstStructure *fields = gst_caps_get_structure(caps, i);
        std::vector<const char *> names;
        for (const GstVideoFormat format : plainFormats()) {
            const auto isReadAsThis = [&](const StoredFormat &stored) {
                return stored.plain == format && allows(fields, stored);
            };
            if (allows(fields, format) || std::ranges::any_of(storedFormats(), isReadAsThis))
                names.push_back(gst_video_format_to_string(format));
        }
        forms = joined(std::move(forms), withOneOf(fields, "format", names));
    }
    return forms;
}

CapsPtr easiestOf(GstCaps *offer, GstCaps *welcome)
{
    for (const CapsPtr &easy : {ref(welcome), linearDmaBufCaps()}) {
        if (CapsPtr common = intersection(offer, easy.get()); !gst_caps_is_empty(common.get()))
            return common;
    }
    return ref(offer);
}

} // namespace onnxinfer::gst
