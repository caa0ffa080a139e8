#include "pipelines/server/camera/capture.h"

#include "gst/core/neighbours.h"
#include "gst/core/unpacking.h"
#include "gst/library/metas/exif.h"
#include "pipelines/server/camera/key_frame_filter.h"
#include "pipelines/server/camera/rtp_retimer.h"
#include "pipelines/server/clips/tape_input.h"

#include <gio/gio.h>
#include <gst/app/gstappsink.h>
#include <gst/rtsp/gstrtspmessage.h>

#include <algorithm>
#include <fstream>

namespace onnxinfer::server {
namespace {

constexpr unsigned kMostWaitingBytes = 64 << 20;

struct SlicedFormat {
    const char *encoding;
    const char *depayloader;
    const char *output;
};

/// These must leave the depayloader as whole pictures, with their parameter sets in the caps. A
/// parser takes a set that is repeated between two slices for the start of the next picture.
constexpr SlicedFormat kSlicedFormats[] = {
    {"application/x-rtp,encoding-name=H264", "rtph264depay",
     "video/x-h264,stream-format=avc,alignment=au"},
    {"application/x-rtp,encoding-name=H265", "rtph265depay",
     "video/x-h265,stream-format=hvc1,alignment=au"},
};

/// It wraps round, which differences do not mind, and so fits a pointer.
unsigned millisecondsNow()
{
    return unsigned(Clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

GQuark arrivalKey()
{
    static const GQuark kKey = g_quark_from_static_string("onnxinfer-arrival");
    return kKey;
}

/// Enough for a photo's metadata.
std::string startOf(const std::string &file)
{
    std::string start(512 << 10, '\0');
    start.resize(
        std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
    return start;
}

bool isRtpOf(const GstCaps *caps, const char *media)
{
    return gst_caps_get_size(caps) > 0 &&
           g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), media) ==
               0;
}

/// The only pause is on the way to TEARDOWN, which should not wait for a frozen camera's answer.
gboolean sendUnlessPause(GstElement * /*source*/, GstRTSPMessage *message, void * /*data*/)
{
    return message->type != GST_RTSP_MESSAGE_REQUEST ||
           message->type_data.request.method != GST_RTSP_PAUSE;
}

/// A source also reports what stops its stream further on, though not as a resource's fault.
bool isFaultOfSource(GstMessage *message, GstElement *decoders)
{
    GError *error = nullptr;
    gst_message_parse_error(message, &error, nullptr);
    const Handle<GError, g_error_free> owner(error);
    return error->domain == GST_RESOURCE_ERROR &&
           !gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(decoders));
}

const char *faultOf(GTlsCertificateFlags faults)
{
    if (faults & G_TLS_CERTIFICATE_UNKNOWN_CA)
        return "is from no trusted authority; name its issuer in ca-file";
    if (faults & G_TLS_CERTIFICATE_BAD_IDENTITY)
        return "is for another address; in uri, use the name that it was issued for";
    if (faults & (G_TLS_CERTIFICATE_EXPIRED | G_TLS_CERTIFICATE_NOT_ACTIVATED))
        return "is not valid at this date; check the clock, or renew it";
    return "is revoked, insecure or damaged; renew it";
}

/// rtspsrc itself would only say that it failed to connect.
gboolean explainDistrust(GstElement *source, GTlsConnection * /*connection*/,
                         GTlsCertificate * /*certificate*/, GTlsCertificateFlags faults,
                         void * /*data*/)
{
    GST_ELEMENT_ERROR(source, RESOURCE, OPEN_READ, ("its certificate %s", faultOf(faults)),
                      (nullptr));
    return FALSE;
}

} // namespace

Capture::Capture(SourceConfig config, DecoderNames shunned, std::shared_ptr<Tape> tape,
                 Listener listener)
    : config_(std::move(config)), tape_(std::move(tape)), listener_(std::move(listener)),
      decoding_(std::move(shunned), config_.address.kind == Address::Kind::V4l2)
{
    if (tape_)
        tape_->interrupt();
    if (listener_.sound)
        soundDecoder_.emplace(origin_, config_.address.kind == Address::Kind::File,
                              listener_.sound);
    if (const auto soundTape = config_.recordSound ? tape_ : nullptr; soundTape || soundDecoder_)
        sound_.emplace(soundTape, origin_, soundDecoder_ ? &*soundDecoder_ : nullptr);
    const char *location = config_.address.location.c_str();
    switch (config_.address.kind) {
    case Address::Kind::Rtsp: addRtspSource(); break;
    case Address::Kind::V4l2:
        g_object_set(pipeline_.add("v4l2src"), "device", location, nullptr);
        if (!config_.caps.empty()) {
            gst_util_set_object_arg(G_OBJECT(pipeline_.append("capsfilter")), "caps",
                                    config_.caps.c_str());
        }
        entrance_ = decoder_ = pipeline_.append("decodebin");
        break;
    case Address::Kind::File: addFileSource(); break;
    }
    gst::watchExif(decoder_);
    if (tape_ && config_.address.kind != Address::Kind::Rtsp)
        recordFromDecoders();
    if (sound_ && config_.address.kind != Address::Kind::Rtsp)
        sound_->searchIn(decoder_);
    if (config_.decode == Decode::KeyFrames)
        skipAllButKeyFrames();
    const GstPadProbeCallback noteData = [](GstPad *, GstPadProbeInfo *, void *self) {
        static_cast<Capture *>(self)->lastData_ = Clock::now();
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(entrance_).get(),
                      GstPadProbeType(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST),
                      noteData, this, nullptr);
    addSink();
    pipeline_.setState(GST_STATE_PLAYING);
}

void Capture::addFileSource()
{
    using namespace std::string_view_literals;
    g_object_set(pipeline_.add("filesrc"), "location", config_.address.location.c_str(), nullptr);
    // The mark of the Multi-Picture Format, in which phones append previews and gain maps.
    const std::string start = startOf(config_.address.location);
    isOnePicture_ =
        start.starts_with("\xff\xd8\xff") && (start.find("MPF\0MM\0*"sv) != std::string::npos ||
                                              start.find("MPF\0II*\0"sv) != std::string::npos);
    entrance_ = decoder_ = pipeline_.append("decodebin");
}

void Capture::addRtspSource()
{
    GstElement *source = pipeline_.add("rtspsrc");
    const auto &[user, password] = config_.address.login;
    g_object_set(source, "location", config_.address.location.c_str(), "latency", config_.jitterMs,
                 "tcp-timeout", guint64(config_.timeoutMs) * 1000, nullptr);
    gst_util_set_object_arg(G_OBJECT(source), "protocols", config_.transport.c_str());
    if (!user.empty())
        g_object_set(source, "user-id", user.c_str(), "user-pw", password.c_str(), nullptr);
    if (config_.verifyCertificate)
        connectSignal(source, "accept-certificate", explainDistrust, nullptr);
    else
        g_object_set(source, "tls-validation-flags", 0, nullptr);
    if (!config_.caFile.empty()) {
        ErrorSlot error;
        const ObjectPtr<GTlsDatabase> authorities(
            g_tls_file_database_new(config_.caFile.c_str(), error.out()));
        require(authorities != nullptr, "cannot use ca-file: {}", error.message());
        g_object_set(source, "tls-database", authorities.get(), nullptr);
    }
    const auto select = [](GstElement *element, unsigned stream, GstCaps *caps, Capture *self) {
        gboolean isWanted = FALSE;
        guarded([&] { isWanted = self->selectStream(element, int(stream), caps); });
        return isWanted;
    };
    connectSignal(source, "select-stream", +select, this);
    endBypass_.watch(source);
    connectSignal(source, "before-send", sendUnlessPause, nullptr);
    const auto takeStream = [](GstElement *, GstPad *pad, Capture *self) {
        guarded([&] { self->linkStream(pad); });
    };
    connectSignal(source, "pad-added", +takeStream, this);
    if (sound_)
        sound_->addParserTo(pipeline_);
    entrance_ = pipeline_.add("identity");
    parser_ = pipeline_.add("parsebin");
    countLostPackets();
    addDecoderQueue();
    decoder_ = pipeline_.append("decodebin");
}

bool Capture::selectStream(GstElement *source, int stream, const GstCaps *caps)
{
    if (isRtpOf(caps, "audio"))
        return sound_ && sound_->select(source, stream, caps);
    int earlier = -1;
    return isRtpOf(caps, "video") &&
           (chosenStream_.compare_exchange_strong(earlier, stream) || earlier == stream);
}

void Capture::linkStream(GstPad *pad)
{
    RtpRetimer::attachTo(pad);
    const CapsPtr caps(gst_pad_query_caps(pad, nullptr));
    if (sound_ && isRtpOf(caps.get(), "audio"))
        return sound_->takePackets(pad);
    if (gst_pad_link(pad, sinkPadOf(entrance_).get()) != GST_PAD_LINK_OK)
        return;
    GstElement *last = entrance_;
    for (const auto &[encoding, factory, output] : kSlicedFormats) {
        if (!gst_caps_is_subset(caps.get(), CapsPtr(gst_caps_from_string(encoding)).get()))
            continue;
        GstElement *depayloader = pipeline_.add(factory);
        last = pipeline_.append("capsfilter");
        gst_util_set_object_arg(G_OBJECT(last), "caps", output);
        gst_element_link(entrance_, depayloader);
        gst_element_sync_state_with_parent(last);
        gst_element_sync_state_with_parent(depayloader);
        break;
    }
    gst_element_link(last, parser_);
}

// Packets leave the jitter buffer in order, so a gap in their numbers is a loss.
void Capture::countLostPackets()
{
    const GstPadProbeCallback count = [](GstPad *, GstPadProbeInfo *info, void *data) {
        // RFC 3550 takes a longer jump for a sender that has started again.
        constexpr uint16_t kLongestDropout = 3000;
        constexpr size_t kNumberOffset = 2;
        auto &self = *static_cast<Capture *>(data);
        uint16_t number = 0;
        gst_buffer_extract(gst_pad_probe_info_get_buffer(info), kNumberOffset, &number,
                           sizeof number);
        number = GUINT16_FROM_BE(number);
        if (const uint16_t gap = number - self.nextPacket_.value_or(number);
            gap > 0 && gap < kLongestDropout)
            guarded([&] { self.listener_.packetsLost(gap); });
        self.nextPacket_ = number + 1;
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(entrance_).get(), GST_PAD_PROBE_TYPE_BUFFER, count, this, nullptr);
}

// Without it, minutes of video would pile up unseen in the jitter buffer. The wait is measured
// here rather than read from timestamps, since a camera's clock drifts.
void Capture::addDecoderQueue()
{
    GstElement *queue = pipeline_.add("queue");
    g_object_set(queue, "max-size-buffers", 0u, "max-size-time", guint64{0}, "max-size-bytes",
                 kMostWaitingBytes, nullptr);
    linkFirstPad(parser_, queue);
    // Before any frame is dropped for the decoder's sake.
    if (tape_)
        recordFrom(sinkPadOf(queue).get(), {tape_, TapeInput::Kind::Camera, origin_});

    const GstPadProbeCallback stamp = [](GstPad *, GstPadProbeInfo *info, void *) {
        gst_mini_object_set_qdata(GST_MINI_OBJECT(info->data), arrivalKey(),
                                  GUINT_TO_POINTER(millisecondsNow()), nullptr);
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(queue).get(), GST_PAD_PROBE_TYPE_BUFFER, stamp, nullptr, nullptr);

    const GstPadProbeCallback judge = [](GstPad *, GstPadProbeInfo *info, void *data) {
        auto &self = *static_cast<Capture *>(data);
        GstBuffer *frame = gst_pad_probe_info_get_buffer(info);
        const std::chrono::milliseconds waited(
            millisecondsNow() -
            GPOINTER_TO_UINT(gst_mini_object_get_qdata(GST_MINI_OBJECT(frame), arrivalKey())));
        if (self.lateFrames_.admits(waited, isKeyFrame(frame)))
            return GST_PAD_PROBE_OK;
        // One that would have been skipped anyway is no loss.
        if (self.config_.decode == Decode::All || isKeyFrame(frame))
            guarded(self.listener_.dropped);
        return GST_PAD_PROBE_DROP;
    };
    const ObjectPtr<GstPad> way(gst_element_get_static_pad(queue, "src"));
    gst_pad_add_probe(way.get(), GST_PAD_PROBE_TYPE_BUFFER, judge, this, nullptr);
}

// A file's video keeps its pace only from there on.
void Capture::recordFromDecoders()
{
    const auto attach = [](GstBin *, GstElement *element, Capture *self) {
        const ObjectPtr<GstPad> input = sinkPadOf(element);
        if (input && gst::isVideoDecoder(gst_element_get_factory(element))) {
            guarded([&] {
                recordFrom(input.get(), {self->tape_, TapeInput::Kind::Camera, self->origin_});
            });
        }
    };
    connectSignal(decoder_, "element-added", +attach, this);
}

void Capture::skipAllButKeyFrames()
{
    const auto noteSkipped = [this] {
        // A file is read far ahead, so its source may rest for longer than the timeout.
        lastData_ = lastSkipped_ = Clock::now();
        keyFrames_.noteSkipped();
    };
    decodeOnlyKeyFrames(decoder_, {.keepsPace = config_.address.kind == Address::Kind::File,
                                   .admitted = [this] { keyFrames_.noteKeyFrame(); },
                                   .skipped = noteSkipped});
}

void Capture::addSink()
{
    sink_ = pipeline_.add("appsink");
    linkFirstPad(decoder_, sink_);
    // A file plays at its own pace, as if it were a camera.
    const gboolean isFile = config_.address.kind == Address::Kind::File;
    g_object_set(sink_, "sync", isFile, "enable-last-sample", FALSE, nullptr);
    decoding_.steer(decoder_, sink_);
    GstAppSinkCallbacks callbacks{};
    callbacks.new_sample = [](GstAppSink *, void *self) {
        guarded([&] { static_cast<Capture *>(self)->takeFrame(); });
        return GST_FLOW_OK;
    };
    gst_app_sink_set_callbacks(GST_APP_SINK(sink_), &callbacks, this, nullptr);

    const GstPadProbeCallback noteTags = [](GstPad *, GstPadProbeInfo *info, void *self) {
        if (const auto name = orientationIn(gst_pad_probe_info_get_event(info)); !name.empty())
            guarded([&] { static_cast<Capture *>(self)->orientation_ = name; });
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sinkPadOf(sink_).get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, noteTags, this,
                      nullptr);
}

void Capture::takeFrame()
{
    const SamplePtr sample(gst_app_sink_try_pull_sample(GST_APP_SINK(sink_), 0));
    if (!sample || (hasDelivered_ ? isOnePicture_ : !canRead(sample.get())))
        return;
    lastData_ = lastFrame_ = Clock::now();
    keyFrames_.notePicture();
    GstBuffer *buffer = gst_sample_get_buffer(sample.get());
    const auto moment =
        momentIn(*gst_sample_get_segment(sample.get()), GST_BUFFER_PTS(buffer), origin_);
    listener_.frame(
        {buffer, gst_sample_get_caps(sample.get()), orientation_, moment.value_or(systemTime())});
    hasDelivered_ = true;
}

// So that it is the connection that fails, and can be tried with another decoder.
bool Capture::canRead(GstSample *sample)
{
    try {
        const gst::ReadableFrame frame(gst_sample_get_caps(sample), gst_sample_get_buffer(sample));
        return true;
    } catch (const Error &error) {
        GST_ELEMENT_ERROR(sink_, STREAM, FORMAT, ("%s", error.what()), (nullptr));
        return false;
    }
}

MessagePtr Capture::nextMessage(std::chrono::milliseconds patience)
{
    constexpr int kLongestDrainMs = 1000;
    if (endBypass_.isDue(std::chrono::milliseconds(std::min(config_.jitterMs, kLongestDrainMs))))
        gst_pad_send_event(sinkPadOf(entrance_).get(), gst_event_new_eos());
    MessagePtr message = pipeline_.nextMessage(patience);
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR)
        hasFailedWithin_ =
            !isAboutSound(message.get()) && !isFaultOfSource(message.get(), decoder_);
    return message;
}

bool Capture::isUndecodable() const
{
    return Clock::now() - std::max(lastFrame_.load(), lastSkipped_.load()) >
           std::chrono::milliseconds(config_.timeoutMs) + KeyFrameWatch::kPatience;
}

std::string Capture::decoderToBlame() const
{
    // A file does not go silent, but the error is lost if all of it has been read by then.
    const bool isOwnFault =
        hasFailedWithin_ || isUndecodable() || config_.address.kind == Address::Kind::File;
    return !hasDelivered_ && isOwnFault ? decoding_.hardwareDecoder() : "";
}

std::optional<std::string> Capture::checkTimeout() const
{
    if (Clock::now() - lastData_.load() > std::chrono::milliseconds(config_.timeoutMs))
        return fmt::format("nothing has come for {} ms", config_.timeoutMs);
    if (isUndecodable())
        return "data comes, but no frame can be decoded from it";
    return std::nullopt;
}

std::optional<std::string> Capture::checkSound()
{
    constexpr GstClockTime kPatience = 3 * GST_SECOND;
    if (!soundDecoder_)
        return std::nullopt;
    if (const MessagePtr message = soundDecoder_->nextMessage();
        message && GST_MESSAGE_TYPE(message.get()) != GST_MESSAGE_EOS)
        return "cannot decode its sound: " + describeMessage(message.get());
    if (!hasDelivered_ || soundDecoder_->hasHeard())
        return std::nullopt;
    firstFrame_ = firstFrame_.value_or(systemTime());
    if (systemTime() < *firstFrame_ + kPatience)
        return std::nullopt;
    return "no sound has come for its models of sound; turn the camera's microphone on";
}

std::optional<std::string> Capture::checkKeyFrames() const
{
    return keyFrames_.complaint(Clock::now() - lastFrame_.load());
}

} // namespace onnxinfer::server
