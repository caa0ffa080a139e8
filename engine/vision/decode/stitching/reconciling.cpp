#include "engine/vision/decode/stitching/reconciling.h"

#include "engine/vision/decode/stitching/extent_grid.h"

#include <algorithm>

namespace onnxinfer::vision::stitching {
namespace {

/// Takes the whole look's boxes, here called rough, one at a time. Their kin are what the tiles
/// found of the same kind around them.
class Reconciler {
public:
    Reconciler(std::vector<Joined> ofTiles, const Look &whole)
        : found_(std::move(ofTiles)), isGone_(found_.size()), whole_(whole),
          grid_(whole.extent, found_.size())
    {
        for (const Joined &joined : found_)
            grid_.add(Extent::of(boundsOf(joined.object)));
    }

    void weigh(const Piece &rough)
    {
        std::vector<int> near = grid_.touching(rough.extent);
        std::erase_if(near, [&](int i) { return isGone_[i]; });
        std::vector<int> kin = near;
        std::erase_if(kin, [&](int i) { return found_[i].kind != rough.kind; });
        if (isAroundSeveral(rough.object, kin))
            return;

        const std::optional<int> twin = twinOf(rough.object, kin);
        if (twin && !isBetter(rough.object, found_[*twin])) {
            confirm(found_[*twin], rough.object);
        } else if (twin || !isPoorViewOfAny(rough.object, kin)) {
            if (twin)
                isGone_[*twin] = true;
            found_.push_back({rough.object, rough.kind});
            isGone_.push_back(false);
        } else {
            return;
        }
        for (const int i : near)
            isGone_[i] = isGone_[i] || isFragmentOf(rough, found_[i]);
    }

    std::vector<Joined> finish()
    {
        std::vector<Joined> kept;
        for (size_t i = 0; i < found_.size(); ++i) {
            if (!isGone_[i])
                kept.push_back(std::move(found_[i]));
        }
        return kept;
    }

private:
    bool isSurer(const Object &rough, const Object &other) const
    {
        // A joined object has the best of several scores.
        constexpr float allowance = 0.1f;
        return whole_.showsWell(rough) && rough.kind.score + allowance > other.kind.score;
    }

    /// People who stand together blur into one.
    bool isAroundSeveral(const Object &rough, std::span<const int> kin) const
    {
        constexpr float leastShareOfEach = 0.25f;
        constexpr float leastShareOfAll = 0.5f;
        float filled = 0;
        int count = 0;
        for (const int i : kin) {
            const auto &[object, kind, seen, isStump] = found_[i];
            const float share = shareInside(rough, object);
            if (seen == Seen::InPart || shareInside(object, rough) < kMostlyInside ||
                (share < leastShareOfEach && isSurer(rough, object)))
                continue;
            filled += share;
            ++count;
        }
        return count > 1 && filled >= leastShareOfAll;
    }

    std::optional<int> twinOf(const Object &rough, std::span<const int> kin) const
    {
        const auto overlap = [&](int i) { return overlapOf(found_[i].object, rough); };
        const auto best = std::ranges::max_element(kin, {}, overlap);
        return best != kin.end() && overlap(*best) >= kLeastLikeness ? std::optional(*best)
                                                                     : std::nullopt;
    }

    bool isBetter(const Object &rough, const Joined &twin) const
    {
        // Where they agree so well, the tiles' edges and masks are the finer.
        constexpr float agreement = 0.85f;
        if (twin.seen == Seen::InOneTile || overlapOf(twin.object, rough) >= agreement)
            return false;
        return isSurer(rough, twin.object) ||
               (twin.seen == Seen::InPart && areaOf(rough) > areaOf(twin.object));
    }

    static void confirm(Joined &twin, const Object &rough)
    {
        twin.object.kind.score = std::max(twin.object.kind.score, rough.kind.score);
        if (twin.seen == Seen::InPart)
            twin.seen = Seen::InPieces;
    }

    bool isPoorViewOfAny(const Object &rough, std::span<const int> kin) const
    {
        // With less, one is too small to be the other.
        constexpr float leastOverlap = 0.2f;
        return std::ranges::any_of(kin, [&](int i) {
            const auto &[object, kind, seen, isStump] = found_[i];
            return seen != Seen::InPart && !isSurer(rough, object) &&
                   overlapOf(object, rough) >= leastOverlap;
        });
    }

    /// A part of something large is easily taken for another kind of thing.
    bool isFragmentOf(const Piece &rough, const Joined &part) const
    {
        return part.seen == Seen::InPart &&
               (part.kind == rough.kind || whole_.showsWell(part.object)) &&
               shareInside(part.object, rough.object) >= kMostlyInside;
    }

    std::vector<Joined> found_;
    std::vector<bool> isGone_;
    Look whole_;
    ExtentGrid grid_;
};

} // namespace

std::vector<Joined> reconcile(std::vector<Joined> ofTiles, std::span<const Piece> ofWhole,
                              const Look &whole)
{
    Reconciler reconciler(std::move(ofTiles), whole);
    for (const Piece &rough : ofWhole)
        reconciler.weigh(rough);
    return reconciler.finish();
}

} // namespace onnxinfer::vision::stitching
