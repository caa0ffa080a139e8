#include "pipelines/server/clips/clip_muxer.h"

#include "gst/core/handles.h"

#include <cmath>
#include <cstring>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/opt.h>
}

namespace onnxinfer::server {
namespace {

constexpr int kVideoTicksPerSecond = 90'000;
/// A stream may not have shown yet how far it reorders, and allowing for too much does no harm.
constexpr int kUsualReordering = 3;
constexpr GstClockTime kLeadPerFrame = 20 * GST_MSECOND;

int64_t ticksOf(GstClockTime time, const AVStream &stream)
{
    return av_rescale_q(int64_t(time), {1, GST_SECOND}, stream.time_base);
}

void checkMuxer(int status)
{
    if (status >= 0)
        return;
    char text[AV_ERROR_MAX_STRING_SIZE] = {};
    av_strerror(status, text, sizeof text);
    fail("the stream cannot be packed: {}", text);
}

template <typename T>
T *allocated(T *pointer)
{
    return pointer ? pointer : throw std::bad_alloc();
}

AVStream *addStream(AVFormatContext *muxer, const TrackFormat &format)
{
    // In the order of TrackFormat::Codec.
    constexpr AVCodecID kIds[] = {AV_CODEC_ID_H264,  AV_CODEC_ID_HEVC,     AV_CODEC_ID_MPEG4,
                                  AV_CODEC_ID_MJPEG, AV_CODEC_ID_AAC,      AV_CODEC_ID_MP3,
                                  AV_CODEC_ID_OPUS,  AV_CODEC_ID_PCM_ALAW, AV_CODEC_ID_PCM_MULAW};
    AVStream *stream = allocated(avformat_new_stream(muxer, nullptr));
    AVCodecParameters &codec = *stream->codecpar;
    codec.codec_id = kIds[size_t(format.codec)];
    codec.codec_type = avcodec_get_type(codec.codec_id);
    if (format.isSound()) {
        codec.sample_rate = format.rate;
        av_channel_layout_default(&codec.ch_layout, format.channels);
        stream->time_base = {1, format.rate};
    } else {
        codec.width = format.width;
        codec.height = format.height;
        codec.sample_aspect_ratio =
            stream->sample_aspect_ratio = {format.pixelWidth, format.pixelHeight};
        stream->time_base = {1, kVideoTicksPerSecond};
    }
    // Apple's players take no other.
    if (format.codec == TrackFormat::Codec::H265)
        codec.codec_tag = MKTAG('h', 'v', 'c', '1');
    if (!format.setup.empty()) {
        codec.extradata = static_cast<uint8_t *>(
            allocated(av_mallocz(format.setup.size() + AV_INPUT_BUFFER_PADDING_SIZE)));
        codec.extradata_size =
            int(format.setup.copy(reinterpret_cast<char *>(codec.extradata), format.setup.size()));
    }
    return stream;
}

/// The matrix of ISO/IEC 14496-12, which is from the stored pixels to those that are shown.
void markOrientation(AVStream *stream, vision::Orientation orientation)
{
    AVCodecParameters &codec = *stream->codecpar;
    const bool isSwapped = swapsAxes(orientation);
    const vision::Affine map = vision::Affine{.xx = float(isSwapped ? codec.height : codec.width),
                                              .yy = float(isSwapped ? codec.width : codec.height)}(
        fromUprightFractions(orientation, codec.width, codec.height).inverse());
    const auto fixed = [](float value) { return int32_t(std::lround(value) * 65536); };
    const int32_t matrix[] = {fixed(map.xx), fixed(map.yx), 0,      fixed(map.xy), fixed(map.yy), 0,
                              fixed(map.x0), fixed(map.y0), 1 << 30};
#if LIBAVFORMAT_VERSION_MAJOR >= 61
    uint8_t *data =
        allocated(av_packet_side_data_new(&codec.coded_side_data, &codec.nb_coded_side_data,
                                          AV_PKT_DATA_DISPLAYMATRIX, sizeof matrix, 0))
            ->data;
#else
    uint8_t *data =
        allocated(av_stream_new_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof matrix));
#endif
    std::memcpy(data, matrix, sizeof matrix);
}

AVIOContext *outputInto(std::string &bytes)
{
    constexpr int kBufferBytes = 32 << 10;
    // Whether `data` is const depends on the version.
    const auto append = [](void *target, auto *data, int size) {
        try {
            static_cast<std::string *>(target)->append(reinterpret_cast<const char *>(data), size);
            return size;
        } catch (const std::bad_alloc &) {
            return AVERROR(ENOMEM);
        }
    };
    return allocated(avio_alloc_context(static_cast<uint8_t *>(allocated(av_malloc(kBufferBytes))),
                                        kBufferBytes, 1, &bytes, nullptr, append, nullptr));
}

void freePacket(AVPacket *packet)
{
    av_packet_free(&packet);
}

} // namespace

void ClipMuxer::freeOutput(AVIOContext *output)
{
    av_freep(static_cast<void *>(&output->buffer));
    avio_context_free(&output);
}

ClipMuxer::ClipMuxer(const Tape::Cut &cut, vision::Orientation orientation)
    : start_(cut.start), lead_(std::max(cut.reordering, kUsualReordering) * kLeadPerFrame),
      isQuickTime_(cut.sound && cut.sound->codec >= TrackFormat::Codec::ALaw),
      output_(outputInto(bytes_))
{
    AVFormatContext *muxer = nullptr;
    checkMuxer(avformat_alloc_output_context2(&muxer, nullptr, suffix(), nullptr));
    muxer_.reset(muxer);
    muxer->pb = output_.get();
    // MP3 at low rates is not in MP4's standard.
    muxer->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    video_.stream = addStream(muxer, cut.video);
    if (orientation != vision::Orientation::Identity)
        markOrientation(video_.stream, orientation);
    if (cut.sound)
        sound_.stream = addStream(muxer, *cut.sound);

    checkMuxer(av_opt_set(muxer, "movflags", "frag_custom+empty_moov+default_base_moof",
                          AV_OPT_SEARCH_CHILDREN));
    checkMuxer(avformat_write_header(muxer, nullptr));
    for (GstClockTime time = 0; time < lead_; time += kLeadPerFrame)
        video_.unusedTimes.insert(ticksOf(time, *video_.stream));
}

// RTP has no times for decoding. Those for showing serve, once sorted and put off a little.
void ClipMuxer::add(Track &track, const Packet &packet)
{
    const int64_t shown = ticksOf(lead_ + packet.moment - start_, *track.stream);
    track.unusedTimes.insert(shown);
    const int64_t decoded = std::max(track.unusedTimes.extract(track.unusedTimes.begin()).value(),
                                     track.lastDecoded + 1);
    if (track.waiting)
        writeWaiting(track, decoded - track.waiting->decoded);
    track.waiting = {packet, decoded, std::max(shown, decoded)};
    track.lastDecoded = decoded;
}

void ClipMuxer::writeWaiting(Track &track, int64_t duration)
{
    const auto timed = std::exchange(track.waiting, std::nullopt);
    if (!timed)
        return;
    const gst::MappedBuffer mapped(timed->packet.data.get(), GST_MAP_READ);
    const Handle<AVPacket, freePacket> packet(allocated(av_packet_alloc()));
    packet->data = reinterpret_cast<uint8_t *>(mapped.bytes().data());
    packet->size = int(mapped.bytes().size());
    packet->stream_index = track.stream->index;
    packet->dts = timed->decoded;
    packet->pts = timed->shown;
    packet->duration = track.lastDuration = duration;
    packet->flags = timed->packet.isKey ? AV_PKT_FLAG_KEY : 0;
    checkMuxer(av_write_frame(muxer_.get(), packet.get()));
    hasFrame_ = hasFrame_ || &track == &video_;
}

// Players take a track's length from the times of decoding, which lag.
void ClipMuxer::finish(Track &track)
{
    const int64_t lastShown = track.unusedTimes.empty() ? 0 : *track.unusedTimes.rbegin();
    writeWaiting(track, std::max<int64_t>(lastShown - track.lastDecoded, 0) + track.lastDuration);
}

std::string ClipMuxer::pack(const Tape::Stretch &stretch)
{
    for (const Packet &packet : stretch.video)
        add(video_, packet);
    for (const Packet &packet : stretch.sound)
        add(sound_, packet);
    if (stretch.isLast) {
        finish(video_);
        finish(sound_);
    } else if (!hasFrame_) {
        writeWaiting(video_, 1);
    }
    checkMuxer(av_write_frame(muxer_.get(), nullptr));
    avio_flush(output_.get());
    checkMuxer(output_->error);
    return std::exchange(bytes_, {});
}

} // namespace onnxinfer::server
