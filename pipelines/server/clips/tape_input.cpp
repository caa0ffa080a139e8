#include "pipelines/server/clips/tape_input.h"

#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/parameter_sets.h"
#include "pipelines/server/support/pipeline.h"

#include <fmt/ranges.h>

namespace onnxinfer::server {
namespace {

/// Its pad owns it.
class Tap {
public:
    explicit Tap(TapeInput input) : input_(std::move(input)) {}

    void take(GstPad *pad, GstBuffer *buffer)
    {
        followCaps(CapsPtr(gst_pad_get_current_caps(pad)));
        const gst::EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
        if (!format_ || !event || gst_buffer_get_size(buffer) == 0)
            return;
        const GstSegment *segment = nullptr;
        gst_event_parse_segment(event.get(), &segment);
        const GstClockTime moment =
            momentIn(*segment, presentationTimeOf(buffer), input_.origin).value_or(expected_);
        expected_ = moment + (GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer)
                                                                   : kUsualFrame);

        // The buffer itself may belong to a pool.
        const auto what =
            GstBufferCopyFlags(GST_BUFFER_COPY_MEMORY |
                               (isOnLoan(buffer) ? GST_BUFFER_COPY_DEEP : GST_BUFFER_COPY_NONE));
        Packet packet{
            BufferPtr(gst_buffer_copy_region(buffer, what, 0, gst_buffer_get_size(buffer))),
            format_, moment};
        if (format_->isSound())
            return input_.tape->addSound(std::move(packet));
        packet.isKey = isKeyFrame(buffer);
        if (packet.isKey && format_->setup.empty())
            packet.setup = setupAt(buffer);
        input_.tape->addVideo(std::move(packet));
    }

private:
    static constexpr GstClockTime kUsualFrame = GST_SECOND / 25;

    void followCaps(CapsPtr caps)
    {
        if (!caps || caps == caps_)
            return;
        caps_ = std::move(caps);
        const auto format = TrackFormat::of(caps_.get());
        format_ = format ? std::make_shared<const TrackFormat>(*format) : nullptr;
        parameterSets_.setFormat(caps_.get());
        if (input_.kind == TapeInput::Kind::Camera)
            input_.tape->hasCameraVideo = format.has_value();
    }

    /// A stream need not repeat them with each key frame.
    std::shared_ptr<const std::string> setupAt(GstBuffer *keyFrame)
    {
        parameterSets_.saveFrom(keyFrame);
        // One alone is only an amendment.
        if (const std::vector<std::string> sets = parameterSets_.take(); sets.size() > 1)
            setup_ = std::make_shared<const std::string>(fmt::to_string(fmt::join(sets, "")));
        return setup_;
    }

    const TapeInput input_;
    CapsPtr caps_;
    std::shared_ptr<const TrackFormat> format_;
    ParameterSets parameterSets_;
    std::shared_ptr<const std::string> setup_;
    /// For a buffer without a timestamp.
    GstClockTime expected_ = input_.origin;
};

} // namespace

void recordFrom(GstPad *pad, TapeInput input)
{
    tapBuffers(pad, std::bind_front(&Tap::take, std::make_shared<Tap>(std::move(input))));
}

std::optional<GstClockTime> momentIn(const GstSegment &segment, GstClockTime time,
                                     GstClockTime origin)
{
    if (segment.format != GST_FORMAT_TIME)
        return std::nullopt;
    guint64 distance = 0;
    const int sign = gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, time, &distance);
    if (sign == 0)
        return std::nullopt;
    return sign > 0 ? origin + distance : origin - std::min<GstClockTime>(distance, origin);
}

} // namespace onnxinfer::server
