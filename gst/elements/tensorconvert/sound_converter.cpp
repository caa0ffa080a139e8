#include "gst/elements/tensorconvert/sound_converter.h"

#include "gst/protocol/sound_tensors.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

/// Networks and containers move timestamps by less.
constexpr GstClockTimeDiff kLongestJitter = 100 * GST_MSECOND;

/// A queue beside us holds a second at most, and sinks in its branch wait for those in ours.
constexpr GstClockTime kLongestPreroll = 200 * GST_MSECOND;

} // namespace

SoundConverter::SoundConverter(Host host, GstCaps *sound)
    : host_(std::move(host)), plan_(planFor(sound))
{
}

SoundPlan SoundConverter::planFor(GstCaps *sound) const
{
    return SoundPlan::of(host_.srcPad, host_.properties.asSettings(), sound);
}

bool SoundConverter::announce()
{
    for (const auto &[name, entry] : plan_.recipe.settings.entries())
        host_.inform(fmt::format("{}={}, from {}", name, entry.text, entry.source));
    for (const std::string &warning : plan_.unusedSettings())
        host_.warn({ONNX_INFER_WARNING_SETTING_UNUSED, warning});
    return host_.announce(plan_.tensorCaps().get(), plan_.latency());
}

bool SoundConverter::setCaps(GstCaps *sound)
{
    return follow(planFor(sound));
}

bool SoundConverter::follow(SoundPlan plan)
{
    if (plan.recipe.rate != plan_.recipe.rate || plan.recipe.cutting != plan_.recipe.cutting ||
        !gst_caps_is_equal(plan.sound.get(), plan_.sound.get()))
        finish();
    plan_ = std::move(plan);
    return announce();
}

GstFlowReturn SoundConverter::chain(GstBuffer *sound)
{
    std::optional<SoundPlan> plan;
    const bool isChanged = host_.properties.takeChanged();
    try {
        if (gst_pad_check_reconfigure(host_.srcPad) || isChanged)
            plan = planFor(plan_.sound.get());
    } catch (const Error &error) {
        host_.warn({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                    fmt::format("keeping the earlier settings: {}", error.what())});
    }
    return !plan || follow(std::move(*plan)) ? add(sound) : GST_FLOW_FLUSHING;
}

GstFlowReturn SoundConverter::add(GstBuffer *sound)
{
    const GstClockTime time = GST_BUFFER_PTS_IS_VALID(sound) ? GST_BUFFER_PTS(sound) : end_;
    if (std::abs(GST_CLOCK_DIFF(end_, time)) > kLongestJitter) {
        if (const GstFlowReturn flow = finish(); flow != GST_FLOW_OK)
            return flow;
    }
    if (!stretch_ && plan_.latency() > kLongestPreroll)
        gst_pad_push_event(host_.srcPad, gst_event_new_gap(time, 0));
    Stretch &stretch =
        stretch_
            ? *stretch_
            : stretch_.emplace(Stretch{{parseSoundCaps(plan_.sound.get()), plan_.recipe.rate, time},
                                       audio::Cutter(plan_.recipe.cutting)});
    stretch.cutter.add(stretch.reader.read(sound));
    end_ = stretch.reader.end();
    return pushWindows(stretch, false);
}

GstFlowReturn SoundConverter::finish()
{
    std::optional<Stretch> last = std::exchange(stretch_, std::nullopt);
    if (!last)
        return GST_FLOW_OK;
    last->cutter.add(last->reader.finish());
    return pushWindows(*last, true);
}

void SoundConverter::watch(GstEvent *event)
{
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_STOP:
        stretch_.reset();
        selector_ = {};
        end_ = 0;
        break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CAPS:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_GAP:
    case GST_EVENT_EOS: finish(); break;
    default: break;
    }
}

GstFlowReturn SoundConverter::pushWindows(Stretch &stretch, bool hasEnded)
{
    const ConvertSettings &settings = plan_.settings;
    while (const auto window = stretch.cutter.next(hasEnded)) {
        auto source = std::make_shared<SourceFrame>(
            SourceFrame{.buffer = stretch.reader.takeUpTo(window->next),
                        .userSettings = settings.user,
                        .profile = settings.profile,
                        .window = gst_util_uint64_scale_int_round(window->end - window->start,
                                                                  GST_SECOND, plan_.recipe.rate)});
        source->skipped = !selector_.admit(
            {GST_BUFFER_PTS(source->buffer.get()), settings.interval, settings.rate});
        // In a statement of its own, so that only the tensors hold the sound during the push.
        BufferPtr tensors =
            tensorsOfWindow(std::move(source), plan_.recipe, window->samples, pool_);
        if (const GstFlowReturn flow = gst_pad_push(host_.srcPad, tensors.release());
            flow != GST_FLOW_OK)
            return flow;
    }
    return GST_FLOW_OK;
}

} // namespace onnxinfer::gst
