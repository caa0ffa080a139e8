#include "pipelines/server/recording/camera_recorder.h"

namespace onnxinfer::server {
namespace {

constexpr std::chrono::seconds kPauseAfterEncoderFailure(10);

bool isMoving(const vision::Object &object)
{
    return object.trackId && !object.parentId && !object.tentative && !object.stationary;
}

} // namespace

CameraRecorder::CameraRecorder(Journal &journal, std::shared_ptr<CameraView> view,
                               std::string redaction, int bitrateKbps)
    : journal_(journal), view_(std::move(view)), redaction_(std::move(redaction)),
      bitrateKbps_(bitrateKbps), cue_{journal.archive() ? std::make_shared<Tape>() : nullptr},
      photographer_(journal.wantsSnapshots()),
      lostFrames_(fmt::format("the recording of camera '{}'", view_->name), "frames", "")
{
}

void CameraRecorder::takeFrame(const Frame &frame, const CameraResults &results)
{
    cue_.moment = frame.moment;
    time_ = results.frame.time;
    if (const std::shared_ptr<Tape> &tape = cue_.tape) {
        cue_.width = results.frame.width;
        cue_.height = results.frame.height;
        if (tape->hasCameraVideo) {
            encoder_.reset();
            cue_.orientation = orientationOf(frame, results.results);
        } else {
            encode(frame);
            cue_.orientation = vision::Orientation::Identity;
        }
        if (std::ranges::any_of(results.results.objects, isMoving))
            tape->lastActivity = frame.moment;
    }
    report(&frame, results);
}

void CameraRecorder::takeSound(const CameraResults &results)
{
    if (results.results.events.empty())
        return;
    const std::shared_ptr<const Scene> scene = journal_.wantsSnapshots() ? view_->scene() : nullptr;
    const auto still = scene ? std::make_shared<Still>(Still{{scene, &scene->picture}}) : nullptr;
    // Before the first frame, the tape has nothing.
    const Cue cue = cue_.width > 0 ? cue_ : Cue();
    std::vector<Notice> notices;
    notices.reserve(results.results.events.size());
    for (const vision::Event &event : results.results.events) {
        notices.push_back(
            {.event = {.time = parseTime(results.frame.time).value_or(calendarTime()),
                       .kind = {results.camera, nameOf(event.type), event.label},
                       .run = results.run,
                       .trackId = event.trackId,
                       .appearance = {.text = results.results.findings.text.value_or("")},
                       .redaction = redaction_},
             .still = still,
             .cue = cue,
             .view = view_});
    }
    journal_.add(std::move(notices));
}

void CameraRecorder::encode(const Frame &frame)
{
    try {
        if (!encoder_ && Clock::now() >= nextEncoder_) {
            encoder_.emplace(cue_.tape, bitrateKbps_);
            lostFrames_.setCause("the encoder has no time for them");
        }
        unencoded_ += !encoder_ || !encoder_->push(frame);
    } catch (const Error &error) {
        encoder_.reset();
        cue_.tape->interrupt();
        nextEncoder_ = Clock::now() + kPauseAfterEncoderFailure;
        lostFrames_.setCause(error.what());
        ++unencoded_;
    }
    lostFrames_.update(unencoded_);
}

void CameraRecorder::report(const Frame *frame, const CameraResults &results)
{
    std::vector<Notice> notices = photographer_.review(frame, results);
    for (Notice &notice : notices) {
        notice.event.time = parseTime(time_).value_or(calendarTime());
        notice.event.redaction = redaction_;
        notice.cue = cue_;
        notice.view = view_;
    }
    journal_.add(std::move(notices));
}

} // namespace onnxinfer::server
