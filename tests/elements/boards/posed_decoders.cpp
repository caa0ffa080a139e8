// Stand-ins for boards' hardware decoders, as a plugin. Each negotiates as GStreamer 1.26's element
// does, and lays out its frames as the board's driver does. A memfd stands in for each dma-buf.
// They have no rank until a test gives them one.
#include "gst/core/handles.h"
#include "tests/elements/boards/posed_picture.h"

#include <gst/allocators/gstdmabuf.h>
#include <gst/video/video.h>

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace {

using namespace onnxinfer::gst;
using namespace onnxinfer::test::posed;

using Bytes = std::vector<uint8_t>;

struct Layout {
    /// One for each dma-buf.
    std::vector<Bytes> memories;
    int width = 0;
    int height = 0;
    std::vector<gsize> offsets;
    std::vector<int> strides;
};

/// A byte of NV12's luma, or of its interleaved chroma.
uint8_t byteAt(int plane, int x, int y)
{
    return plane == 0 ? sampleAt(0, x, y) : sampleAt(1 + x % 2, x / 2, y);
}

void forEachByte(int plane, const auto &store)
{
    for (int y = 0; y < kHeight >> plane; ++y) {
        for (int x = 0; x < kWidth; ++x)
            store(x, y, byteAt(plane, x, y));
    }
}

Layout planarRows()
{
    constexpr int kStride = GST_ROUND_UP_64(kWidth);
    constexpr int kRows = GST_ROUND_UP_16(kHeight);
    Layout layout{{Bytes(kStride * kRows * 3 / 2)},
                  kWidth,
                  kHeight,
                  {0, kStride * kRows, kStride * kRows * 5 / 4},
                  {kStride, kStride / 2, kStride / 2}};
    for (int plane = 0; plane < 2; ++plane) {
        forEachByte(plane, [&](int x, int y, uint8_t value) {
            const int c = plane == 0 ? 0 : 1 + x % 2;
            layout.memories[0][layout.offsets[c] + y * layout.strides[c] + (x >> plane)] = value;
        });
    }
    return layout;
}

/// Rows are tiles as wide as the frame. With `isSplit`, chroma has its own dma-buf.
Layout tiles(int tileWidth, int lumaRows, int chromaRows, bool isSplit = false)
{
    Layout layout{.width = GST_ROUND_UP_32(kWidth), .height = GST_ROUND_UP_64(kHeight)};
    const int across = tileWidth > 0 ? layout.width / tileWidth : 1;
    const int bytes = layout.width / across;
    for (int plane = 0; plane < 2; ++plane) {
        const int rows = plane == 0 ? lumaRows : chromaRows;
        const int down = (layout.height >> plane) / rows;
        Bytes memory(layout.width * layout.height >> plane);
        forEachByte(plane, [&](int x, int y, uint8_t value) {
            memory[((y / rows * across + x / bytes) * rows + y % rows) * bytes + x % bytes] = value;
        });
        layout.offsets.push_back(plane * layout.width * layout.height);
        layout.strides.push_back(tileWidth > 0 ? GST_VIDEO_TILE_MAKE_STRIDE(across, down) : bytes);
        if (isSplit || plane == 0)
            layout.memories.emplace_back();
        layout.memories.back().insert(layout.memories.back().end(), memory.begin(), memory.end());
    }
    return layout;
}

Layout semiPlanarRows()
{
    return tiles(0, 1, 1);
}

/// V4L2's NC12, whose `bytesperline` is the height of a column.
Layout columns()
{
    constexpr int kRows = GST_ROUND_UP_8(kHeight);
    constexpr int kColumnRows = kRows * 3 / 2;
    Layout layout{{Bytes(GST_ROUND_UP_128(kWidth) * kColumnRows)},
                  GST_ROUND_UP_128(kWidth),
                  kRows,
                  {0, kRows * 128},
                  {kColumnRows, kColumnRows}};
    for (int plane = 0; plane < 2; ++plane) {
        forEachByte(plane, [&](int x, int y, uint8_t value) {
            layout.memories[0][(x / 128 * kColumnRows + plane * kRows + y) * 128 + x % 128] = value;
        });
    }
    return layout;
}

/// V4L2's NV15: samples of ten bits with no gaps, from the least significant bit.
Layout tenBitRows()
{
    constexpr int kStride = GST_ROUND_UP_64(kWidth) * 10 / 8;
    constexpr int kRows = GST_ROUND_UP_16(kHeight);
    Layout layout{{Bytes(kStride * kRows * 3 / 2)},
                  GST_ROUND_UP_64(kWidth),
                  kRows,
                  {0, kStride * kRows},
                  {kStride, kStride}};
    for (int plane = 0; plane < 2; ++plane) {
        forEachByte(plane, [&](int x, int y, uint8_t value) {
            uint8_t *at = &layout.memories[0][layout.offsets[plane] + y * kStride + x * 10 / 8];
            const int bits = value << 2 << x * 10 % 8;
            at[0] |= bits;
            at[1] |= bits >> 8;
        });
    }
    return layout;
}

struct Form {
    /// Either may be null: the decoder then has no such caps.
    const char *format;
    const char *drmFormat;
    Layout (*layOut)();
};

enum class Kind : uint8_t {
    /// v4l2videodec takes DMA_DRM whenever it may.
    Stateful,
    /// v4l2codecs and va do too, but not from a peer that takes anything.
    Wary,
};

enum class Fault : uint8_t { None, NoMemory, Unmappable };

struct Board {
    const char *element;
    Kind kind;
    /// In its own order of preference.
    std::vector<Form> forms;
    Fault fault = Fault::None;
};

const Board kBoards[] = {
    {"pi4h264dec", Kind::Stateful, {{"I420", "YU12", planarRows}}},
    {"pi5h265dec", Kind::Wary, {{nullptr, "NV12:0x0700000000000004", columns}}},
    {"mediatekdec",
     Kind::Stateful,
     {{"NV12_16L32S", "NV12:0x0b00000000000001", [] { return tiles(16, 32, 16, true); }}}},
    {"cedrusdec", Kind::Wary, {{"NV12_32L32", nullptr, [] { return tiles(32, 32, 32); }}}},
    {"hantrodec",
     Kind::Wary,
     {{"NV12_4L4", "NV12:0x0600000000000001", [] { return tiles(4, 4, 4); }},
      {"NV12", "NV12", semiPlanarRows}}},
    {"rockchip10dec", Kind::Wary, {{"NV12_10LE40", "NV15", tenBitRows}}},
    {"radeondec", Kind::Wary, {{"NV12", "NV12", semiPlanarRows}}},
    {"compresseddec", Kind::Stateful, {{nullptr, "NV12:0x0500000000000001", semiPlanarRows}}},
    {"crampeddec", Kind::Wary, {{"NV12", "NV12", semiPlanarRows}}, Fault::NoMemory},
    {"protecteddec", Kind::Wary, {{"NV12", "NV12", semiPlanarRows}}, Fault::Unmappable},
};

struct Decoder {
    GstElement parent;
    const Board *board;
    GstPad *output;
    const Form *form;
    bool isDmaDrm;
    /// The frames that it was asked to spare.
    guint spare;
};

/// Of all decoders, since a frame may outlive its own.
std::atomic<guint> framesOut = 0;

CapsPtr capsOf(const Form &form, bool isDmaDrm)
{
    const std::string format =
        isDmaDrm ? fmt::format("(memory:DMABuf),format=DMA_DRM,drm-format=(string)\"{}\"",
                               form.drmFormat)
                 : fmt::format(",format={}", form.format);
    return CapsPtr(gst_caps_from_string(
        fmt::format("video/x-raw{},width={},height={},framerate=10/1,colorimetry=bt709", format,
                    kWidth, kHeight)
            .c_str()));
}

bool negotiate(Decoder &self)
{
    const bool offersDmaDrm =
        self.board->kind == Kind::Stateful ||
        !gst_caps_is_any(CapsPtr(gst_pad_peer_query_caps(self.output, nullptr)).get());
    std::vector<std::pair<const Form *, bool>> choices;
    const CapsPtr offer(gst_caps_new_empty());
    for (const bool isDmaDrm : {true, false}) {
        for (const Form &form : self.board->forms) {
            if (isDmaDrm ? !offersDmaDrm || !form.drmFormat : !form.format)
                continue;
            choices.emplace_back(&form, isDmaDrm);
            gst_caps_append(offer.get(), capsOf(form, isDmaDrm).release());
        }
    }
    const CapsPtr taken(gst_pad_peer_query_caps(self.output, offer.get()));
    const auto chosen = std::ranges::find_if(choices, [&](const auto &choice) {
        return gst_caps_is_subset(capsOf(*choice.first, choice.second).get(), taken.get());
    });
    if (chosen == choices.end())
        return false;
    std::tie(self.form, self.isDmaDrm) = *chosen;
    return gst_pad_set_caps(self.output, capsOf(*self.form, self.isDmaDrm).get());
}

/// Without the video meta, a real one would copy each frame, or refuse if it is a dma-buf.
bool allocate(Decoder &self)
{
    // What v4l2slh264dec takes for itself at most, and what V4L2 allows.
    constexpr guint kOwnBuffers = 20;
    constexpr guint kMostBuffers = 32;
    const CapsPtr caps = capsOf(*self.form, self.isDmaDrm);
    const QueryPtr query(gst_query_new_allocation(caps.get(), TRUE));
    gst_pad_peer_query(self.output, query.get());
    if (gst_query_get_n_allocation_pools(query.get()) > 0)
        gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &self.spare, nullptr);
    g_printerr("%s gives %s.\n", self.board->element,
               self.isDmaDrm ? "DMA_DRM" : self.form->format);
    return gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr) &&
           kOwnBuffers + self.spare <= kMostBuffers;
}

BufferPtr makeFrame(const Decoder &self)
{
    Layout layout = self.form->layOut();
    BufferPtr frame(gst_buffer_new());
    const ObjectPtr<GstAllocator> allocator(gst_dmabuf_allocator_new());
    for (const Bytes &bytes : layout.memories) {
        const size_t size = GST_ROUND_UP_N(bytes.size(), 4096);
        const bool isMappable = self.board->fault != Fault::Unmappable;
        const int file = isMappable ? memfd_create("frame", MFD_CLOEXEC) : eventfd(0, EFD_CLOEXEC);
        if (isMappable && (write(file, bytes.data(), bytes.size()) != std::ssize(bytes) ||
                           ftruncate(file, off_t(size)) != 0))
            g_error("cannot fill a memfd");
        GstMemory *memory = gst_dmabuf_allocator_alloc(allocator.get(), file, size);
        gst_memory_resize(memory, 0, bytes.size());
        gst_buffer_append_memory(frame.get(), memory);
    }
    gst_mini_object_weak_ref(
        GST_MINI_OBJECT(gst_buffer_peek_memory(frame.get(), 0)),
        [](void *, GstMiniObject *) { --framesOut; }, nullptr);
    // It has two more for the frame that it writes and the one that it pushes.
    if (++framesOut > self.spare + 2)
        g_printerr("%s would wait for a buffer.\n", self.board->element);
    // Where GStreamer has no such format yet, a decoder could only name the plain one.
    const GstVideoFormat unnamed = gst_video_format_from_string("DMA_DRM");
    const GstVideoFormat format = self.form->format
                                      ? gst_video_format_from_string(self.form->format)
                                  : unnamed ? unnamed
                                            : GST_VIDEO_FORMAT_NV12;
    const guint planes = layout.offsets.size();
    layout.offsets.resize(GST_VIDEO_MAX_PLANES);
    layout.strides.resize(GST_VIDEO_MAX_PLANES);
    gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, format, layout.width,
                                   layout.height, planes, layout.offsets.data(),
                                   layout.strides.data());
    return frame;
}

GstFlowReturn decode(GstPad * /*input*/, GstObject *element, GstBuffer *data)
{
    auto &self = *reinterpret_cast<Decoder *>(element);
    const BufferPtr coded(data);
    if (!self.form) {
        if (!negotiate(self))
            return GST_FLOW_NOT_NEGOTIATED;
        const EventPtr segment(
            gst_pad_get_sticky_event(GST_PAD(self.parent.sinkpads->data), GST_EVENT_SEGMENT, 0));
        gst_pad_push_event(self.output, ref(segment.get()).release());
        if (!allocate(self) || self.board->fault == Fault::NoMemory) {
            GST_ELEMENT_ERROR(element, RESOURCE, NO_SPACE_LEFT, ("it has no buffers"), (nullptr));
            return GST_FLOW_ERROR;
        }
    }
    BufferPtr frame = makeFrame(self);
    gst_buffer_copy_into(frame.get(), data, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    return gst_pad_push(self.output, frame.release());
}

/// What must follow the caps waits for them, and the segment is sent then.
gboolean takeEvent(GstPad *input, GstObject *element, GstEvent *event)
{
    const bool mustWait =
        !reinterpret_cast<Decoder *>(element)->form && hasFlag(event, GST_EVENT_TYPE_STICKY) &&
        GST_EVENT_TYPE(event) != GST_EVENT_STREAM_START && GST_EVENT_TYPE(event) != GST_EVENT_EOS;
    if (!mustWait && GST_EVENT_TYPE(event) != GST_EVENT_CAPS)
        return gst_pad_event_default(input, element, event);
    gst_event_unref(event);
    return TRUE;
}

void initClass(void *klass, void *board)
{
    auto *element = static_cast<GstElementClass *>(klass);
    gst_element_class_set_static_metadata(element, static_cast<const Board *>(board)->element,
                                          "Codec/Decoder/Video/Hardware", "A stand-in", "Tests");
    for (const auto &[name, direction, caps] :
         {std::tuple{"sink", GST_PAD_SINK, "video/x-posed; video/x-h264"},
          std::tuple{"src", GST_PAD_SRC, "video/x-raw(memory:DMABuf); video/x-raw"}}) {
        gst_element_class_add_pad_template(
            element, gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                          CapsPtr(gst_caps_from_string(caps)).get()));
    }
}

void initDecoder(GTypeInstance *instance, void *klass)
{
    auto &self = *reinterpret_cast<Decoder *>(instance);
    auto *elementClass = static_cast<GstElementClass *>(klass);
    self.board =
        std::ranges::find(kBoards, std::string_view(G_OBJECT_CLASS_NAME(klass)), &Board::element);
    const auto addPad = [&](const char *name) {
        GstPad *pad =
            gst_pad_new_from_template(gst_element_class_get_pad_template(elementClass, name), name);
        gst_element_add_pad(&self.parent, pad);
        return pad;
    };
    GstPad *input = addPad("sink");
    gst_pad_set_chain_function(input, decode);
    gst_pad_set_event_function(input, takeEvent);
    self.output = addPad("src");
    gst_pad_use_fixed_caps(self.output);
}

gboolean registerDecoders(GstPlugin *plugin)
{
    return std::ranges::all_of(kBoards, [&](const Board &board) {
        const GTypeInfo info{.class_size = sizeof(GstElementClass),
                             .class_init = initClass,
                             .class_data = &board,
                             .instance_size = sizeof(Decoder),
                             .instance_init = initDecoder};
        return gst_element_register(
            plugin, board.element, GST_RANK_NONE,
            g_type_register_static(GST_TYPE_ELEMENT, board.element, &info, GTypeFlags{}));
    });
}

} // namespace

#define PACKAGE "gst-onnxinfer"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, poseddecoders, "Stand-ins for decoders",
                  registerDecoders, "0", "LGPL", PACKAGE, "Tests")
