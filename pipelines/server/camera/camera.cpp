#include "pipelines/server/camera/camera.h"

#include "engine/settings/table.h"
#include "pipelines/server/camera/capture.h"
#include "pipelines/server/support/calendar.h"

#include <utility>

namespace onnxinfer::server {
namespace {

constexpr std::chrono::milliseconds kRound(100);
constexpr std::chrono::seconds kDrainPatience(3);
/// Or else a file that is one picture would take a core.
constexpr std::chrono::seconds kShortestLoop(1);
constexpr size_t kMostWarnings = 32;
/// Cameras lock an account after a handful of wrong passwords.
constexpr int kMostRefusals = 3;
constexpr std::chrono::minutes kPauseWhenRefused(10);

bool isRefusal(GstMessage *message)
{
    GError *error = nullptr;
    gst_message_parse_error(message, &error, nullptr);
    const Handle<GError, g_error_free> owner(error);
    return g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED);
}

/// The tracker's max-lost-ms. After a longer gap it ends what was moving too.
std::chrono::duration<double, std::milli> patienceOf(const AnalysisConfig &config)
{
    constexpr Key<> kKey("max-lost-ms");
    const auto stated = std::ranges::find(config.tracker, kKey->name, &ElementSetting::property);
    return std::chrono::duration<double, std::milli>(
        stated != config.tracker.end() ? g_ascii_strtod(stated->value.c_str(), nullptr)
                                       : kKey->usual);
}

} // namespace

Camera::Camera(CameraConfig config, std::shared_ptr<Tally> tally, std::shared_ptr<Tape> tape,
               Listener listener)
    : name_(std::move(config.name)), source_(std::move(config.source)), tape_(std::move(tape)),
      listener_(std::move(listener)), rules_(config.analysis.rules, std::move(tally)),
      analysis_(std::move(config.analysis)), thread_([this](const std::stop_token &stop) {
          guarded([&] { run(stop); });
          losses_.clear();
          hasStopped_ = true;
      })
{
}

CameraStats Camera::stats() const
{
    const std::scoped_lock lock(mutex_);
    return {name_, isUp_, frames_, dropped_, lostPackets_, reconnects_, models_};
}

void Camera::adjust(AnalysisConfig config)
{
    rules_.setRules(config.rules);
    const std::scoped_lock lock(mutex_);
    adjustment_ = std::move(config);
}

std::optional<AnalysisConfig> Camera::takeAdjustment()
{
    const std::scoped_lock lock(mutex_);
    return std::exchange(adjustment_, std::nullopt);
}

void Camera::run(const std::stop_token &stop)
{
    while (!stop.stop_requested()) {
        run_ = StringPtr(g_uuid_string_random()).get();
        try {
            serve(stop);
            hearing_.reset();
            announceEnd(rules_.endAllTracks());
            return;
        } catch (const std::exception &error) {
            hearing_.reset();
            reportDown(error.what());
            announceEnd(rules_.endAllTracks());
            backoff_.pause(stop);
            ++reconnects_;
        }
    }
}

void Camera::endTracksIfAway(const Analysis &analysis)
{
    if (!isUp_ && analysis.framesUnderWay() == 0 &&
        Clock::now() - lastFrame_.load() > patienceOf(analysis_))
        announceEnd(rules_.endMovingTracks());
}

void Camera::announceEnd(vision::Results ended)
{
    if (ended.events.empty())
        return;
    const std::scoped_lock lock(resultsMutex_);
    listener_.closing(
        {name_, run_, {.number = std::nullopt, .time = toText(calendarTime())}, std::move(ended)});
}

void Camera::serve(const std::stop_token &stop)
{
    const auto passOn = [this, run = run_](const Frame &frame, vision::FrameRecord record,
                                           vision::Results results) {
        const std::scoped_lock lock(resultsMutex_);
        listener_.results(frame, std::make_shared<const CameraResults>(
                                     name_, run, std::move(record), std::move(results)));
        ++frames_;
    };
    Analysis::Listener outputs{listener_.frame, passOn};
    if (source_.decode == Decode::KeyFrames)
        outputs.frame = std::bind_front(&FrameRepeater::push, &repeater_);
    analysis_ = takeAdjustment().value_or(analysis_);
    Analysis analysis(analysis_, rules_, std::move(outputs));
    const auto passOnSound = [this, run = run_](vision::FrameRecord record,
                                                vision::Results results) {
        const std::scoped_lock lock(resultsMutex_);
        listener_.sound({name_, run, std::move(record), std::move(results)});
    };
    if (analysis_.hears())
        hearing_ = std::make_unique<Hearing>(analysis_, analysis.origin(), passOnSound);
    while (!stop.stop_requested()) {
        handleMessages(analysis);
        const Clock::time_point start = Clock::now();
        const bool hasFailed = connect(analysis, stop).has_value();
        if (hearing_)
            hearing_->interrupt();
        if (hasFailed) {
            // The pause may be long.
            endTracksIfAway(analysis);
            pauseAfterFailure(stop);
            ++reconnects_;
        } else if (source_.loop) {
            sleepUntil(start + kShortestLoop, stop);
        } else {
            break;
        }
    }
    drain(analysis);
    if (!stop.stop_requested())
        reportDown("the file has ended");
}

bool Camera::isLockedOut() const
{
    return refusals_ >= kMostRefusals;
}

void Camera::pauseAfterFailure(const std::stop_token &stop)
{
    if (!isLockedOut())
        return backoff_.pause(stop);
    reportWarning(fmt::format("the login is refused, so it is tried only every {} minutes, or "
                              "after SIGHUP",
                              kPauseWhenRefused.count()));
    sleepUntil(Clock::now() + kPauseWhenRefused, stop);
}

std::optional<std::string> Camera::connect(Analysis &analysis, const std::stop_token &stop)
{
    Capture::Listener listener{[&](const Frame &frame) {
                                   lastFrame_ = Clock::now();
                                   dropped_ += !analysis.push(frame);
                               },
                               [&] { ++dropped_; }, [&](unsigned count) { lostPackets_ += count; }};
    if (hearing_) {
        listener.sound = [this, &hearing = *hearing_](GstBuffer *sound, GstCaps *caps,
                                                      GstClockTime moment) {
            droppedSound_ += !hearing.push(sound, caps, moment);
        };
    }
    while (true) {
        Capture capture(source_, shunnedDecoders_, tape_, listener);
        auto failure = watch(capture, analysis, stop);
        if (!failure)
            return std::nullopt;
        if (const std::string decoder = capture.decoderToBlame();
            !decoder.empty() && shunnedDecoders_.insert(decoder).second) {
            reportWarning(
                fmt::format("{} gives no frame that can be read, so another decoder is tried: {}",
                            decoder, *failure));
            continue;
        }
        // The others have done no better, so the fault may not have been theirs.
        if (!capture.hasDelivered())
            shunnedDecoders_.clear();
        // Before hanging up, which may take a while.
        reportDown(*failure);
        return failure;
    }
}

std::optional<std::string> Camera::watch(Capture &capture, Analysis &analysis,
                                         const std::stop_token &stop)
{
    while (!stop.stop_requested()) {
        const MessagePtr message = capture.nextMessage(kRound);
        handleMessages(analysis);
        if (capture.hasDelivered()) {
            reportUp();
            repeater_.repeatIfDue();
        }
        if (const auto lack = capture.checkKeyFrames())
            reportWarning(*lack);
        if (const auto lack = capture.checkSound())
            reportWarning(*lack);
        switch (message ? GST_MESSAGE_TYPE(message.get()) : GST_MESSAGE_UNKNOWN) {
        case GST_MESSAGE_ERROR:
            if (capture.isAboutSound(message.get())) {
                reportWarning((hearing_ ? "its sound is lost: " : "clips have no sound: ") +
                              describeMessage(message.get()));
                break;
            }
            refusals_ = isRefusal(message.get()) ? refusals_ + 1 : 0;
            return describeMessage(message.get());
        case GST_MESSAGE_WARNING: reportWarning(describeMessage(message.get())); break;
        case GST_MESSAGE_EOS:
            if (source_.address.kind == Address::Kind::File && capture.hasDelivered())
                return std::nullopt;
            return "the stream has ended";
        default: break;
        }
        if (auto silence = capture.checkTimeout())
            return silence;
    }
    return std::nullopt;
}

bool Camera::readMessages(auto &pipeline, std::chrono::milliseconds patience)
{
    bool hasEnded = false;
    for (; const MessagePtr message = pipeline.nextMessage(patience); patience = {}) {
        if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) {
            hasEnded = true;
            continue;
        }
        const std::string model = pipeline.chain().stageOf(message.get()).model;
        const std::string text = (model.empty() ? "" : fmt::format("model '{}': ", model)) +
                                 describeMessage(message.get());
        require(GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_WARNING, "{}", text);
        reportWarning(text);
    }
    return hasEnded;
}

bool Camera::handleMessages(Analysis &analysis, std::chrono::milliseconds patience)
{
    if (auto wanted = takeAdjustment()) {
        analysis_ = std::move(*wanted);
        analysis.adjust(analysis_);
        if (hearing_)
            hearing_->adjust(analysis_);
    }
    endTracksIfAway(analysis);
    const bool hasEnded = readMessages(analysis, patience);
    std::vector<ModelStats> models = analysis.chain().stats();
    if (hearing_) {
        readMessages(*hearing_, {});
        std::ranges::move(hearing_->chain().stats(), std::back_inserter(models));
    }
    reportLosses(models);
    const std::scoped_lock lock(mutex_);
    models_ = std::move(models);
    return hasEnded;
}

void Camera::drain(Analysis &analysis)
{
    analysis.finish();
    const Clock::time_point deadline = Clock::now() + kDrainPatience;
    while (!handleMessages(analysis, kRound)) {
        if (Clock::now() > deadline) {
            say("camera '{}': its last frames took too long, and {} have no results", name_,
                analysis.framesUnderWay());
            return;
        }
    }
    if (!hearing_)
        return;
    hearing_->finish();
    while (!readMessages(*hearing_, kRound)) {
        if (Clock::now() > deadline + kDrainPatience)
            return say("camera '{}': its last sound took too long, and has no results", name_);
    }
}

void Camera::reportLosses(const std::vector<ModelStats> &models)
{
    const auto follow = [this](const std::string &loser, const char *things, uint64_t total,
                               const char *cause) {
        losses_.try_emplace({loser, things}, loser, things, cause).first->second.update(total);
    };
    const std::string camera = fmt::format("camera '{}'", name_);
    follow(camera, "packets", lostPackets_, "they come late or never, so pictures are damaged");
    follow(camera, "frames", dropped_, "there is no time to decode or convert them");
    follow(camera, "pieces of sound", droppedSound_, "its models of sound are too slow for them");
    for (const ModelStats &model : models) {
        const std::string stage = fmt::format("model '{}' of {}", model.name, camera);
        constexpr const char *kLate = "it has no time for them within max-latency-ms";
        follow(stage, "frames", model.late, kLate);
        follow(stage, "objects", model.lateCrops, kLate);
    }
}

void Camera::reportUp()
{
    if (isUp_)
        return;
    listener_.up(true);
    isUp_ = true;
    refusals_ = 0;
    backoff_.connected();
    lastReason_.clear();
    say("camera '{}' is up", name_);
}

void Camera::reportDown(const std::string &reason)
{
    listener_.up(false);
    isUp_ = false;
    // A camera that is away for a month says so once.
    if (std::exchange(lastReason_, reason) != reason)
        say("camera '{}' is down: {}", name_, reason);
}

void Camera::reportWarning(const std::string &text)
{
    if (warnings_.size() >= kMostWarnings || !warnings_.insert(text).second)
        return;
    say("camera '{}': {}", name_, text);
    if (warnings_.size() == kMostWarnings)
        say("camera '{}': no more than these {} warnings are shown", name_, kMostWarnings);
}

} // namespace onnxinfer::server
