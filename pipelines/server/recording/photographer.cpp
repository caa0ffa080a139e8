#include "pipelines/server/recording/photographer.h"

#include <cmath>

namespace onnxinfer::server {
namespace {

/// For the frames that one camera holds, or if that is more, the room of so many.
constexpr size_t kMostHeldBytes = 64 << 20;
constexpr size_t kFewestHeld = 8;
/// The rest is for frames that have events.
constexpr double kShareForBest = 0.5;
/// Each change may cost a copy, and in the end a JPEG.
constexpr float kWorthKeeping = 1.2f;
constexpr float kLeastShareOfBest = 0.5f;
/// After this, the best frame is encoded and let go.
constexpr GstClockTime kLongestHold = 30 * GST_SECOND;

/// Its own, or else that of the first thing in it that has some, such as a car's number plate.
std::string textOn(const vision::Object &object, const vision::Results &results)
{
    if (object.findings.text)
        return *object.findings.text;
    std::set<int> family{object.id};
    for (const vision::Object &other : results.objects) {
        if (!other.parentId || !family.contains(*other.parentId))
            continue;
        if (other.findings.text && !other.findings.text->empty())
            return *other.findings.text;
        family.insert(other.id);
    }
    return {};
}

/// Large, sure and whole is best. `box` is in fractions of the picture.
float meritOf(const vision::Object &object, const vision::Box &box)
{
    constexpr float kEdge = 0.005f;
    const bool isCutOff = std::min({box.x, box.y, 1 - box.x - box.w, 1 - box.y - box.h}) < kEdge;
    const float merit = object.kind.score * std::sqrt(box.w * box.h) * (isCutOff ? 0.5f : 1) *
                        (object.predicted ? 0.6f : 1);
    return merit > 1e-6f ? merit : 1e-6f;
}

} // namespace

/// The work on one frame.
class Photographer::Pass {
public:
    Pass(Photographer &owner, const Frame *frame, const CameraResults &line)
        : owner_(owner), frame_(frame), line_(line)
    {
    }

    std::vector<Notice> run() &&
    {
        if (frame_)
            lookAtObjects();
        for (const vision::Event &event : line_.results.events)
            announce(event);
        // One that was only predicted may end without an event.
        std::erase_if(owner_.tracks_,
                      [&](const auto &entry) { return hasEnded(line_.results, entry.first); });
        for (auto &[id, track] : owner_.tracks_) {
            if (frame_ && frame_->moment > track.bestSince + kLongestHold)
                revise(track);
        }
        return std::move(notices_);
    }

private:
    void lookAtObjects()
    {
        const vision::Results &results = line_.results;
        const vision::Affine toFractions =
            fromUprightFractions(orientationOf(*frame_, results), line_.frame.width,
                                 line_.frame.height)
                .inverse();
        for (const vision::Object &object : results.objects) {
            if (!object.trackId || object.parentId || object.tentative)
                continue;
            const vision::Box box = clip(toFractions(boundsOf(object)), {0, 0, 1, 1});
            const Shot &shot =
                now_[*object.trackId] = {nullptr, box, object.kind.score, meritOf(object, box)};
            Track &track = owner_.tracks_[*object.trackId];
            if (std::string text = textOn(object, results); !text.empty())
                track.text = std::move(text);
            if (shot.merit <= track.best.merit * kWorthKeeping)
                continue;
            if (Shot kept = withStill(shot, kShareForBest); kept.still || !track.best.still)
                takeAsBest(track, std::move(kept));
        }
    }

    Shot withStill(Shot shot, double share)
    {
        if (!still_ && owner_.takesPictures_)
            still_ = owner_.keep(*frame_, orientationOf(*frame_, line_.results), share);
        shot.still = still_;
        return shot;
    }

    void takeAsBest(Track &track, Shot shot) const
    {
        track.best = std::move(shot);
        track.bestSince = frame_->moment;
    }

    void announce(const vision::Event &event)
    {
        using enum vision::Event::Type;
        Track &track = owner_.tracks_[event.trackId];
        Shot shot = track.best;
        if (const auto seen = now_.find(event.trackId);
            seen != now_.end() && event.type != Disappear &&
            seen->second.merit >= kLeastShareOfBest * track.best.merit) {
            shot = withStill(seen->second, 1);
            // It is encoded anyway, so it may as well stand for one that is hardly better.
            if (shot.still && (!track.best.still || shot.merit * kWorthKeeping >= track.best.merit))
                takeAsBest(track, shot);
        }

        Notice &notice = addNotice(track, shot);
        notice.event.kind = {line_.camera, nameOf(event.type), event.label, event.rule,
                             event.direction ? nameOf(*event.direction) : ""};
        notice.event.trackId = event.trackId;
        notice.event.dwellMs = event.dwellMs;
        if (event.type == Appear) {
            notice.storedId = track.storedId = std::make_shared<std::optional<int64_t>>();
            track.announced = shot;
            track.announcedText = track.text;
        } else if (event.type == Disappear) {
            revise(track);
            owner_.tracks_.erase(event.trackId);
        }
    }

    void revise(Track &track)
    {
        if (!track.storedId ||
            (track.best.still == track.announced.still && track.text == track.announcedText))
            return;
        Notice &notice = addNotice(track, track.best);
        notice.isRevision = true;
        notice.storedId = track.storedId;
        track.announced = track.best;
        track.announcedText = track.text;
        if (frame_)
            track.bestSince = frame_->moment;
    }

    Notice &addNotice(const Track &track, const Shot &shot)
    {
        return notices_.emplace_back(Notice{
            .event = {.kind = {.camera = line_.camera},
                      .run = line_.run,
                      .appearance = {.box = shot.box, .score = shot.score, .text = track.text}},
            .still = shot.still});
    }

    Photographer &owner_;
    const Frame *const frame_;
    const CameraResults &line_;
    /// By track, and without stills.
    std::map<int64_t, Shot> now_;
    std::shared_ptr<Still> still_;
    std::vector<Notice> notices_;
};

std::vector<Notice> Photographer::review(const Frame *frame, const CameraResults &results)
{
    return Pass(*this, frame, results).run();
}

std::shared_ptr<Still> Photographer::keep(const Frame &frame, vision::Orientation orientation,
                                          double share)
{
    std::erase_if(held_, [](const auto &picture) { return picture.expired(); });
    const size_t room = std::max(
        kFewestHeld, kMostHeldBytes / std::max<size_t>(gst_buffer_get_size(frame.buffer), 1));
    if (double(held_.size()) >= share * double(room))
        return nullptr;
    const auto picture = std::make_shared<const Picture>(frame, orientation);
    held_.push_back(picture);
    return std::make_shared<Still>(Still{picture});
}

} // namespace onnxinfer::server
