#include "engine/vision/decode/stitching/stitcher.h"

#include "engine/vision/decode/parts/landing.h"
#include "engine/vision/decode/parts/nms.h"
#include "engine/vision/decode/parts/reading_order.h"
#include "engine/vision/decode/stitching/extent_grid.h"
#include "engine/vision/decode/stitching/maps.h"
#include "engine/vision/decode/stitching/reconciling.h"

#include <map>
#include <utility>

namespace onnxinfer::vision {
namespace stitching {
namespace {

Look lookOf(const Mapping &mapping, const Extent &area)
{
    const Box pixel = mapping.toFrame(Box{0, 0, 1, 1});
    Look look{Extent::of(mapping.region), Extent::of(mapping.region), std::sqrt(pixel.w * pixel.h)};
    for (const int axis : {0, 1}) {
        if (look.seams.low[axis] <= area.low[axis])
            look.seams.low[axis] = -INFINITY;
        if (look.seams.high[axis] >= area.high[axis])
            look.seams.high[axis] = INFINITY;
    }
    return look;
}

/// Makes one list of the boxes of all looks.
class BoxStitcher {
public:
    BoxStitcher(std::span<Stitcher::Decoded> decoded, const Rect &area, bool isComplete,
                const StitchRules &rules)
        : decoded_(decoded), area_(area), isComplete_(isComplete),
          isAcrossClasses_(rules.suppressesAcrossClasses),
          suppressor_(rules.iouThreshold, rules.suppressesAcrossClasses),
          whole_(lookOf({.region = area}, Extent::of(area)))
    {
        for (const auto &[mapping, results] : decoded) {
            looks_.push_back(lookOf(mapping, whole_.extent));
            if (mapping.region == area)
                whole_ = looks_.back();
        }
    }

    void stitch(Results &results)
    {
        std::vector<Joined> objects = joinAll(&Results::objects);
        suppress(objects);
        std::vector<Joined> candidates = joinAll(&Results::candidates);
        removeRepeats(candidates, objects);
        suppress(candidates);
        for (Joined &joined : objects)
            results.objects.push_back(std::move(joined.object));
        for (Joined &joined : candidates)
            results.candidates.push_back(std::move(joined.object));
    }

private:
    /// A custom decoder may tell its classes apart by number, by name or by both.
    int kindOf(const Object &object)
    {
        const Classification &kind = object.kind;
        return isAcrossClasses_
                   ? 0
                   : kinds_.try_emplace({kind.classId, kind.label}, kinds_.size()).first->second;
    }

    std::vector<Joined> joinAll(std::vector<Object> Results::*list)
    {
        std::vector<Piece> ofTiles;
        std::vector<Piece> ofWhole;
        for (size_t i = 0; i < looks_.size(); ++i) {
            auto &pieces = decoded_[i].mapping.region == area_ ? ofWhole : ofTiles;
            for (Object &object : decoded_[i].results.*list) {
                const int kind = kindOf(object);
                pieces.emplace_back(std::move(object), kind, looks_[i]);
            }
        }
        std::vector<Joined> joined = reconcile(joinPieces(ofTiles, whole_.extent), ofWhole, whole_);
        std::erase_if(joined, [&](const Joined &one) {
            return one.seen == Seen::InPart && (!isComplete_ || isRefuted(one));
        });
        return joined;
    }

    /// Whether other looks had a good view of it and of what lies beyond its seam: a tile that has
    /// all of it, or one that has some of it and the whole look.
    bool isRefuted(const Joined &part) const
    {
        const Object shape{.box = part.object.box, .angle = part.object.angle};
        const Extent extent = Extent::of(boundsOf(shape));
        int tilesOnIt = 0;
        for (const Look &look : looks_) {
            if (look.extent.contains(whole_.extent) ||
                sharedArea(look.extent.box(), extent.box()) <= 0)
                continue;
            if (look.seams.contains(extent) && !Piece(shape, 0, look).isCut())
                return true;
            ++tilesOnIt;
        }
        return part.isStump && tilesOnIt > 1 && whole_.showsWell(shape);
    }

    /// Leaves the best first.
    void suppress(std::vector<Joined> &found)
    {
        std::ranges::sort(found, {}, [](const Joined &joined) {
            const Object &object = joined.object;
            return std::tuple(-object.kind.score, object.box.y, object.box.x, joined.kind);
        });
        for (Joined &joined : std::exchange(found, {})) {
            const Object &object = joined.object;
            if (suppressor_.admit(
                    {.classId = joined.kind, .box = object.box, .angle = object.angle}))
                found.push_back(std::move(joined));
        }
    }

    /// What one look was sure of, another may have barely seen, or in part.
    void removeRepeats(std::vector<Joined> &candidates, std::span<const Joined> objects) const
    {
        ExtentGrid grid(whole_.extent, objects.size());
        for (const Joined &joined : objects)
            grid.add(Extent::of(boundsOf(joined.object)));
        std::erase_if(candidates, [&](const Joined &weak) {
            return std::ranges::any_of(
                grid.touching(Extent::of(boundsOf(weak.object))), [&](int i) {
                    const Object &sure = objects[i].object;
                    return objects[i].kind == weak.kind &&
                           (overlapOf(weak.object, sure) >= kLeastLikeness ||
                            (weak.seen == Seen::InPart &&
                             shareInside(weak.object, sure) >= kMostlyInside) ||
                            (objects[i].seen == Seen::InPart &&
                             shareInside(sure, weak.object) >= kMostlyInside));
                });
        });
    }

    std::span<Stitcher::Decoded> decoded_;
    Rect area_;
    bool isComplete_;
    bool isAcrossClasses_;
    Suppressor suppressor_;
    Look whole_;
    std::vector<Look> looks_;
    std::map<std::pair<int, std::string>, int> kinds_;
};

/// `toUpright` is from the frame to a look's input.
void sortForReading(std::vector<Object> &objects, const Affine &toUpright)
{
    std::vector<Candidate> lines;
    for (const Object &object : objects) {
        Object upright{.box = object.box, .angle = object.angle};
        transform(upright, toUpright);
        lines.push_back({.row = int(lines.size()), .box = upright.box, .angle = upright.angle});
    }
    sortInReadingOrder(lines);
    std::vector<Object> sorted;
    sorted.reserve(lines.size());
    for (const Candidate &line : lines)
        sorted.push_back(std::move(objects[line.row]));
    objects = std::move(sorted);
}

} // namespace
} // namespace stitching

Results &Stitcher::add(const Mapping &mapping)
{
    return looks_.emplace_back(Decoded{mapping}).results;
}

std::vector<Box> Stitcher::tiles() const
{
    std::vector<Box> tiles;
    for (const auto &[mapping, results] : looks_) {
        if (mapping.region != area_)
            tiles.push_back(stitching::Extent::of(mapping.region).box());
    }
    return tiles;
}

void Stitcher::finish(const StitchRules &rules, Results &results) &&
{
    if (looks_.empty())
        return;
    std::ranges::sort(looks_, {}, [&](const Decoded &look) {
        const Rect &region = look.mapping.region;
        return std::tuple(region != area_, region.y, region.x);
    });
    Results *const ofWhole = looks_[0].mapping.region == area_ ? &looks_[0].results : nullptr;

    Results found;
    if (rules.joinsMaps && isComplete()) {
        found = stitching::joinMaps(std::span(looks_).subspan(1), area_);
    } else if (!rules.joinsMaps) {
        stitching::BoxStitcher(looks_, area_, isComplete(), rules).stitch(found);
        if (ofWhole)
            found.findings = std::move(ofWhole->findings);
    } else if (ofWhole) {
        found = std::move(*ofWhole);
    }

    if (found.objects.size() >= rules.mostObjects) {
        found.objects.resize(rules.mostObjects);
        found.candidates.clear();
    }
    if (rules.listsByRow)
        stitching::sortForReading(found.objects, looks_.back().mapping.toFrame.inverse());
    int id = nextId(results);
    for (Object &object : found.objects)
        results.objects.emplace_back(std::move(object)).id = id++;
    std::ranges::move(found.candidates, std::back_inserter(results.candidates));
    land(std::move(found.findings), {.region = area_}, std::nullopt, results);
}

} // namespace onnxinfer::vision
