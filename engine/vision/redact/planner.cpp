#include "engine/vision/redact/planner.h"

#include "engine/vision/redact/labels.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::redaction {
namespace {

/// Containers round timestamps, Matroska to a millisecond.
constexpr double kRoundingSeconds = 0.002;

/// The places of the needed stages that search the whole frame.
std::vector<size_t> searchersAmong(const std::vector<vision::Stage> &stages,
                                   const std::vector<bool> &needed)
{
    std::vector<size_t> searchers;
    for (size_t i = 0; i < stages.size(); ++i) {
        if (needed[i] && !stages[i].regionLabels)
            searchers.push_back(i);
    }
    return searchers;
}

bool hasOthersDetections(const vision::Results &results)
{
    const auto isOthers = [](const vision::Object &object) {
        return object.kind.stage < 0 && !object.predicted;
    };
    return results.stages.empty() ? results.inferred
                                  : std::ranges::any_of(results.objects, isOthers) ||
                                        std::ranges::any_of(results.withheld, isOthers);
}

/// Whether the model that found it has looked at this frame. For what a cascade found, any model
/// may have lost its parent.
bool wasSought(const vision::Object &object, const vision::Results &results)
{
    const int own = object.kind.stage;
    if (own >= 0 && own < std::ssize(results.stages) && !results.stages[own].regionLabels)
        return results.stages[own].sawWholeFrame;
    return hasOthersDetections(results) ||
           std::ranges::any_of(results.stages, [](const vision::Stage &stage) {
               return stage.locates && (stage.sawWholeFrame || !stage.sawObjects.empty());
           });
}

/// For how long what a cascade found in it serves.
double trustIn(const Trace &parent, const RedactSettings &settings)
{
    // Someone who showed no face soon turns round.
    constexpr double ofEmptyLook = 0.25;
    return kRoundingSeconds + (parent.contents.empty() ? std::min(ofEmptyLook, settings.holdSeconds)
                                                       : settings.holdSeconds);
}

/// What was last found in a parent, moved along with it.
std::vector<Trace> contentsOf(const Trace &parent, double searchedAt)
{
    const vision::Box bounds = boundsOf(parent.object);
    const vision::Affine fromFractions{bounds.w, 0, bounds.x, 0, bounds.h, bounds.y};
    std::vector<Trace> children;
    children.reserve(parent.contents.size());
    for (const vision::Box &part : parent.contents) {
        children.push_back({.object = {.box = fromFractions(part)},
                            .seenAt = searchedAt,
                            .velocity = vision::Point{}});
    }
    return children;
}

} // namespace

Plan Planner::plan(const vision::Results *results, double seconds, const RedactSettings &settings)
{
    before_ = std::exchange(now_, now_ + seconds);
    if (!results)
        return {Doubt::NoResults};

    const std::vector<bool> needed = neededStages(settings.labels, results->stages);
    Sightings sightings = sightingsIn(*results, needed, settings);
    if (sightings.hasUnplaced || sightings.reported.size() > kMostTraces)
        unplacedAt_ = now_;
    sightings.reported.resize(std::min(sightings.reported.size(), kMostTraces));
    follow(std::move(sightings.reported), false);
    follow(std::move(sightings.weak), true);
    expire(*results, settings);

    if (const auto doubt = noteLooks(*results, needed, settings.holdSeconds))
        return {doubt};
    if (unplacedAt_ && now_ - *unplacedAt_ <= settings.holdSeconds + kRoundingSeconds &&
        !settings.invert)
        return {Doubt::Unplaced};
    return {.patches = patches(sightings.predicted, settings)};
}

bool Planner::restsOnThePast(const vision::Results &results, const RedactSettings &settings) const
{
    const auto searchers =
        searchersAmong(results.stages, neededStages(settings.labels, results.stages));
    return searchers.empty() ? !hasOthersDetections(results)
                             : std::ranges::any_of(searchers, [&](size_t stage) {
                                   return !results.stages[stage].sawWholeFrame;
                               });
}

void Planner::distrust()
{
    looks_.clear();
    for (Trace &trace : traces_)
        trace.searchedAt.reset();
}

void Planner::scale(float across, float down)
{
    distrust();
    for (Trace &trace : traces_) {
        transform(trace.object, {.xx = across, .yy = down});
        trace.extent.reset();
        if (trace.velocity)
            trace.velocity = {trace.velocity->x * across, trace.velocity->y * down};
    }
}

std::optional<Doubt> Planner::noteLooks(const vision::Results &results,
                                        const std::vector<bool> &needed, double holdSeconds)
{
    const size_t others = results.stages.size();
    if (looks_.size() != others + 1) {
        looks_.assign(others + 1, std::nullopt);
        unseenSince_ = now_;
    }
    for (size_t i = 0; i <= others; ++i) {
        if (i < others ? results.stages[i].sawWholeFrame : hasOthersDetections(results))
            looks_[i] = now_;
    }

    std::vector<size_t> searchers = searchersAmong(results.stages, needed);
    if (searchers.empty()) {
        if (others > 0 && !looks_[others])
            return Doubt::NoLocator;
        searchers.push_back(others);
    }
    for (const size_t searcher : searchers) {
        const std::optional<double> &look = looks_[searcher];
        if (!look)
            return holdSeconds > 0 && now_ - unseenSince_ > holdSeconds ? Doubt::SeenLongAgo
                                                                        : Doubt::NotSeenYet;
        if (now_ > *look && now_ - *look > (holdSeconds > 0 ? holdSeconds + kRoundingSeconds : 0))
            return Doubt::SeenLongAgo;
    }
    return std::nullopt;
}

void Planner::follow(std::vector<Sighting> sightings, bool areWeak)
{
    if (sightings.empty())
        return;
    std::vector<const vision::Object *> objects(sightings.size());
    std::ranges::transform(sightings, objects.begin(),
                           [](const Sighting &sighting) { return &sighting.object; });
    const std::vector<int> places = continuations(traces_, objects, now_, areWeak);
    for (size_t i = 0; i < sightings.size(); ++i) {
        Sighting &sighting = sightings[i];
        if (places[i] >= 0)
            advance(traces_[places[i]], std::move(sighting.object), before_, now_);
        else if (areWeak)
            continue;
        else
            traces_.push_back({.object = std::move(sighting.object), .seenAt = now_});

        Trace &trace = places[i] >= 0 ? traces_[places[i]] : traces_.back();
        if (sighting.isSearched) {
            trace.searchedAt = now_;
            trace.contents = std::move(sighting.contents);
        } else if (sighting.isSkipped && trace.contents.empty()) {
            trace.searchedAt.reset();
        }
    }
}

void Planner::expire(const vision::Results &results, const RedactSettings &settings)
{
    for (Trace &trace : traces_) {
        if (trace.seenAt < now_ && !trace.missedAt && wasSought(trace.object, results))
            trace.missedAt = now_;
    }
    const double holdSeconds = settings.invert ? 0 : settings.holdSeconds;
    std::erase_if(traces_, [&](const Trace &trace) {
        return trace.missedAt && now_ - *trace.missedAt >= holdSeconds - kRoundingSeconds;
    });
    if (traces_.size() > kMostTraces) {
        traces_.erase(traces_.begin(), traces_.end() - kMostTraces);
        unplacedAt_ = now_;
    }
}

std::vector<Patch> Planner::patches(const std::vector<Sighting> &predicted,
                                    const RedactSettings &settings) const
{
    std::vector<Patch> patches;
    const auto hide = [&](const Trace &trace) {
        patches.push_back(patchToHide(trace, now_, settings.margin));
    };
    for (const Trace &trace : traces_) {
        if (settings.invert) {
            patches.push_back(patchToShow(trace, now_));
        } else if (trace.searchedAt == trace.seenAt) {
            // What was found in it then has traces of its own.
            continue;
        } else if (trace.searchedAt &&
                   trace.seenAt - *trace.searchedAt <= trustIn(trace, settings)) {
            std::ranges::for_each(contentsOf(trace, *trace.searchedAt), hide);
        } else {
            hide(trace);
        }
    }
    for (const Sighting &sighting : predicted) {
        if (sighting.isMeant)
            hide({.object = sighting.object, .seenAt = now_});
    }
    return patches;
}

} // namespace onnxinfer::redaction
