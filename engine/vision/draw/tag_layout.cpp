#include "engine/vision/draw/tag_layout.h"

#include <algorithm>
#include <limits>

namespace onnxinfer::drawing {
namespace {

using vision::Rect;

enum class Side : uint8_t { Above, Below, Right, Left, Inside };

struct Spot {
    Side side;
    /// Flush with the box's right edge, or beside it with the bottom one. Else the left, or the
    /// top.
    bool atFarEnd;
    float cost;
};

/// The tag that costs least is chosen. The unit is about what the whole of its wording is worth.
constexpr Spot kSpots[] = {{Side::Above, false, 0},     {Side::Above, true, 0.05f},
                           {Side::Inside, false, 0.1f}, {Side::Below, false, 0.15f},
                           {Side::Below, true, 0.2f},   {Side::Right, false, 0.25f},
                           {Side::Left, false, 0.3f},   {Side::Right, true, 0.35f},
                           {Side::Left, true, 0.35f},   {Side::Inside, true, 0.35f}};
constexpr int kSpotCount = std::size(kSpots);
constexpr float kWordingCosts[] = {0, 0.3f, 0.5f, 0.8f};
constexpr float kCostAtParent = 1;
constexpr float kCostOfMoving = 0.5f;
/// For one that lies wholly on other objects. Lying close to one counts too, since the tag could
/// then be taken for that one's.
constexpr float kCostOfCovering = 4;
/// A tag does not change of its own accord for less.
constexpr float kLeastGain = 0.15f;

/// In squares of the font's size. A whole tag would hide about a quarter of an object this large.
constexpr int64_t kSmallObject = 40;
constexpr double kPatienceSeconds = 0.7;
constexpr double kHabitSeconds = 2;
constexpr size_t kMaxHabits = 16384;

int64_t areaOf(const Rect &rect)
{
    return int64_t(rect.width) * rect.height;
}

int64_t areaInBoth(const Rect &a, const Rect &b)
{
    const int width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
    const int height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
    return width > 0 && height > 0 ? int64_t(width) * height : 0;
}

Rect grown(const Rect &rect, int margin)
{
    return {rect.x - margin, rect.y - margin, rect.width + 2 * margin, rect.height + 2 * margin};
}

Rect areaAt(const Spot &spot, const Rect &box, TagSize size)
{
    const int x = spot.atFarEnd ? box.x + box.width - size.width : box.x;
    const int y = spot.atFarEnd ? box.y + box.height - size.height : box.y;
    switch (spot.side) {
    case Side::Above: return {x, box.y - size.height, size.width, size.height};
    case Side::Below: return {x, box.y + box.height, size.width, size.height};
    case Side::Right: return {box.x + box.width, y, size.width, size.height};
    case Side::Left: return {box.x - size.width, y, size.width, size.height};
    default: return {x, y, size.width, size.height};
    }
}

/// Slides a tag along a turned box's bounds until it reaches the corner on that side.
Rect slidToCorner(Rect area, Side side, const Rect &box,
                  const std::array<vision::Point, 4> &corners)
{
    const auto [top, bottom] = std::ranges::minmax(corners, {}, &vision::Point::y);
    const auto [left, right] = std::ranges::minmax(corners, {}, &vision::Point::x);
    const auto reach = [](int &start, int length, float corner, int first, int room) {
        const int at = int(std::clamp(corner, float(first), float(first + room)));
        start = std::clamp(start, at - length, at);
    };
    if (side == Side::Above || side == Side::Below) {
        reach(area.x, area.width, (side == Side::Above ? top : bottom).x, box.x, box.width);
    } else if (side == Side::Left || side == Side::Right) {
        reach(area.y, area.height, (side == Side::Left ? left : right).y, box.y, box.height);
    } else {
        area.x = box.x + (box.width - area.width) / 2;
        area.y = box.y + (box.height - area.height) / 2;
    }
    return area;
}

} // namespace

/// One frame's layout.
class TagLayout::Search {
public:
    Search(TagLayout &layout, const Scene &scene)
        : scene_(scene), taken_(layout.taken_), objects_(layout.objects_),
          tags_(scene.owners.size())
    {
        taken_.reset(scene.width, scene.height);
        objects_.reset(scene.width, scene.height);
        for (const Rect &area : scene.reserved)
            taken_.add(area);
        for (size_t i = 0; i < tags_.size(); ++i) {
            const TagOwner &owner = scene.owners[i];
            tags_[i].owner = i;
            if (owner.identity) {
                const auto [entry, isNew] = layout.habits_.try_emplace(*owner.identity);
                tags_[i].habit = &entry->second;
                tags_[i].isKnown = !isNew;
            }
            addObject(owner.box);
        }
    }

    std::vector<PlacedTag> run()
    {
        for (Tag &tag : tags_)
            keepHabit(tag);
        // The shortest first, so that one long tag does not take the room of several.
        for (Tag &tag : tags_) {
            if (!tag.offer && !tag.wasLeftOut())
                take(tag, bestOffer(tag, Wording::Id));
        }
        for (Tag &tag : tags_)
            improve(tag);

        std::vector<PlacedTag> placed;
        for (const Tag &tag : tags_) {
            if (tag.offer)
                placed.push_back({tag.owner, tag.offer->choice.wording, tag.offer->area});
            if (tag.habit) {
                tag.habit->choice = tag.offer ? std::optional(tag.offer->choice) : std::nullopt;
                tag.habit->lastSeen = scene_.now;
            }
        }
        return placed;
    }

private:
    struct Offer {
        Choice choice;
        Rect area;
        float cost = 0;
    };

    struct Tag {
        size_t owner = 0;
        Habit *habit = nullptr;
        /// Whether the habit comes from an earlier frame.
        bool isKnown = false;
        bool keptHabit = false;
        std::optional<Offer> offer;
        std::array<std::optional<TagSize>, std::size(kWordingCosts)> sizes;

        bool wasLeftOut() const { return isKnown && !habit->choice; }
    };

    bool isSmall(const Rect &box) const
    {
        return areaOf(box) < kSmallObject * scene_.fontSize * scene_.fontSize;
    }

    void addObject(const Rect &box)
    {
        objects_.add(box);
        // Without its rim, so that boxes which nearly coincide or jitter do not drive tags away.
        const int rim = std::min(scene_.fontSize / 4, std::min(box.width, box.height) / 10);
        if (isSmall(box))
            taken_.add(grown(box, -rim));
    }

    const Rect &boxAt(const Tag &tag, int spot) const
    {
        const TagOwner &owner = scene_.owners[tag.owner];
        return spot >= kSpotCount && owner.parentBox ? *owner.parentBox : owner.box;
    }

    /// Nothing unless a tag of this size may lie there.
    std::optional<Rect> freeArea(const Tag &tag, int index, TagSize size) const
    {
        const Spot &spot = kSpots[index % kSpotCount];
        const Rect &box = boxAt(tag, index);
        Rect area = areaAt(spot, box, size);
        if (spot.side == Side::Inside && (isSmall(box) || 3 * areaOf(area) > areaOf(box)))
            return std::nullopt;
        if (const auto &corners = scene_.owners[tag.owner].corners; corners && index < kSpotCount)
            area = slidToCorner(area, spot.side, box, *corners);

        // At the canvas's edge it slides along its side.
        if (spot.side != Side::Left && spot.side != Side::Right)
            area.x = std::max(std::min(area.x, scene_.width - area.width), 0);
        if (spot.side != Side::Above && spot.side != Side::Below)
            area.y = std::max(std::min(area.y, scene_.height - area.height), 0);
        const bool isOnCanvas =
            areaInBoth(area, {0, 0, scene_.width, scene_.height}) == areaOf(area);
        return isOnCanvas && !taken_.touches(area) ? std::optional(area) : std::nullopt;
    }

    /// Leaving out what it covers.
    static float baseCost(const Tag &tag, Choice choice)
    {
        const bool moves = tag.habit && tag.habit->choice && tag.habit->choice->spot != choice.spot;
        return kSpots[choice.spot % kSpotCount].cost + kWordingCosts[size_t(choice.wording)] +
               (choice.spot >= kSpotCount ? kCostAtParent : 0) + (moves ? kCostOfMoving : 0);
    }

    std::optional<Offer> offerFor(Tag &tag, Choice choice) const
    {
        std::optional<TagSize> &size = tag.sizes[size_t(choice.wording)];
        if (!size) {
            // Most spots in a crowd are refused here, without shaping any text.
            if (!freeArea(tag, choice.spot, {scene_.fontSize, scene_.fontSize}))
                return std::nullopt;
            size = scene_.measure(tag.owner, choice.wording);
        }
        const std::optional<Rect> area = freeArea(tag, choice.spot, *size);
        if (!area)
            return std::nullopt;
        const Rect near = grown(*area, scene_.fontSize / 3);
        const int64_t covered = objects_.countIn(near) - areaInBoth(near, boxAt(tag, choice.spot));
        return Offer{choice, *area,
                     baseCost(tag, choice) +
                         kCostOfCovering * float(covered) / float(areaOf(near))};
    }

    /// Among those that say at most `longest`, and cost less than `limit`.
    std::optional<Offer> bestOffer(Tag &tag, Wording longest,
                                   float limit = std::numeric_limits<float>::infinity()) const
    {
        std::optional<Offer> best;
        const int spots = scene_.owners[tag.owner].parentBox ? 2 * kSpotCount : kSpotCount;
        for (auto wording = size_t(longest); wording < std::size(kWordingCosts); ++wording) {
            for (int spot = 0; spot < spots; ++spot) {
                const Choice choice{spot, Wording(wording)};
                if (baseCost(tag, choice) >= limit)
                    continue;
                if (const auto offer = offerFor(tag, choice); offer && offer->cost < limit) {
                    best = offer;
                    limit = offer->cost;
                }
            }
        }
        return best;
    }

    void take(Tag &tag, const std::optional<Offer> &offer)
    {
        tag.offer = offer;
        if (offer)
            taken_.add(offer->area);
    }

    void keepHabit(Tag &tag)
    {
        if (tag.habit && tag.habit->choice)
            take(tag, offerFor(tag, *tag.habit->choice));
        tag.keptHabit = tag.offer || tag.wasLeftOut();
    }

    /// At once for a tag that is new or has had to change anyway, and otherwise with patience.
    void improve(Tag &tag)
    {
        std::optional<Offer> better;
        if (tag.offer) {
            taken_.remove(tag.offer->area);
            better =
                bestOffer(tag, Wording::Whole, tag.offer->cost - (tag.keptHabit ? kLeastGain : 0));
        } else if (tag.wasLeftOut()) {
            better = bestOffer(tag, Wording::Id);
        }

        if (tag.habit) {
            std::optional<double> &since = tag.habit->temptedSince;
            const double start = since.value_or(scene_.now);
            since.reset();
            if (better && tag.keptHabit && scene_.now - start < kPatienceSeconds) {
                since = start;
                better.reset();
            }
        }
        take(tag, better ? better : tag.offer);
    }

    const Scene &scene_;
    PixelSet &taken_;
    PixelSet &objects_;
    std::vector<Tag> tags_;
};

std::vector<PlacedTag> TagLayout::place(const Scene &scene)
{
    std::vector<PlacedTag> placed = Search(*this, scene).run();
    const double oldest = scene.now - (habits_.size() > kMaxHabits ? 0 : kHabitSeconds);
    std::erase_if(habits_, [&](const auto &entry) { return entry.second.lastSeen < oldest; });
    return placed;
}

} // namespace onnxinfer::drawing
