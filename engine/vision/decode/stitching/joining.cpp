#include "engine/vision/decode/stitching/joining.h"

#include "engine/vision/decode/parts/landing.h"
#include "engine/vision/decode/stitching/extent_grid.h"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

namespace onnxinfer::vision::stitching {
namespace {

using Group = std::vector<const Piece *>;

struct Link {
    float likeness = 0;
    int from = 0;
    int to = 0;
};

/// From each piece to the most alike in each other look, the most alike first.
std::vector<Link> linksAmong(std::span<const Piece> pieces, const Extent &area)
{
    ExtentGrid grid(area, pieces.size());
    for (const Piece &piece : pieces)
        grid.add(piece.extent);

    std::vector<Link> links;
    for (int from = 0; from < std::ssize(pieces); ++from) {
        const Piece &piece = pieces[from];
        std::map<const Look *, Link> best;
        for (const int to : grid.touching(piece.extent)) {
            const Piece &other = pieces[to];
            if (other.look == piece.look || other.kind != piece.kind)
                continue;
            const float alike = likeness(piece, other);
            if (alike >= kLeastLikeness && alike > best[other.look].likeness)
                best[other.look] = {alike, from, to};
        }
        for (const auto &[look, link] : best)
            links.push_back(link);
    }
    std::ranges::sort(
        links, {}, [](const Link &link) { return std::tuple(-link.likeness, link.from, link.to); });
    return links;
}

std::vector<Group> groupsOf(std::span<const Piece> pieces, const Extent &area)
{
    std::vector<Group> groups;
    for (const Piece &piece : pieces)
        groups.push_back({&piece});
    std::vector<size_t> groupOf(pieces.size());
    std::iota(groupOf.begin(), groupOf.end(), 0);

    for (const Link &link : linksAmong(pieces, area)) {
        const auto [first, second] = std::minmax({groupOf[link.from], groupOf[link.to]});
        Group &kept = groups[first];
        if (std::ranges::find_first_of(kept, groups[second], {}, &Piece::look, &Piece::look) !=
            kept.end())
            continue;
        for (const Piece *piece : std::exchange(groups[second], {})) {
            groupOf[piece - pieces.data()] = first;
            kept.push_back(piece);
        }
    }
    std::erase(groups, Group());
    return groups;
}

float weightOf(const Piece *piece)
{
    return areaOf(piece->object) * piece->object.kind.score;
}

/// Whether the pieces that reach furthest end before their seams, on every side.
bool isClosed(const Group &group, const Extent &all)
{
    return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
        const auto seesBelow = [&](const Piece *piece) {
            return piece->look->seams.low[axis] < all.low[axis];
        };
        const auto seesAbove = [&](const Piece *piece) {
            return piece->look->seams.high[axis] > all.high[axis];
        };
        return std::ranges::any_of(group, seesBelow) && std::ranges::any_of(group, seesAbove);
    });
}

/// The least box around them all, turned as nearly like `object` as can be.
void surround(const Group &group, Object &object)
{
    constexpr float quarterTurn = std::numbers::pi_v<float> / 2;
    if (std::ranges::none_of(group,
                             [](const Piece *piece) { return piece->object.angle.has_value(); })) {
        for (const Piece *piece : group)
            object.box = (Extent::of(object.box) | Extent::of(piece->object.box)).box();
        return;
    }
    Polygon corners;
    for (const Piece *piece : group)
        std::ranges::copy(cornersOf(piece->object), std::back_inserter(corners));
    auto [centre, size, degrees] = cv::minAreaRect(corners);
    const float before = object.angle.value_or(0);
    int turns = 0;
    object.angle = before + std::remquo(degrees / 90 * quarterTurn - before, quarterTurn, &turns);
    if (turns % 2 != 0)
        std::swap(size.width, size.height);
    object.box = {centre.x - size.width / 2, centre.y - size.height / 2, size.width, size.height};
}

/// A model also guesses at the points that it cannot see, so each comes from a look that has it.
void joinKeypoints(const Group &group, std::vector<Keypoint> &keypoints)
{
    for (size_t i = 0; i < keypoints.size(); ++i) {
        const auto trustIn = [&](const Piece *piece) {
            const std::vector<Keypoint> &own = piece->object.findings.keypoints;
            if (own.size() != keypoints.size())
                return std::pair(false, -INFINITY);
            const auto [x, y] = own[i].position;
            return std::pair(
                piece->look->seams.grown(-piece->look->slack()).contains({{x, y}, {x, y}}),
                own[i].score * weightOf(piece));
        };
        keypoints[i] = std::ranges::max(group, {}, trustIn)->object.findings.keypoints[i];
    }
}

Object joinedFrom(const Group &group)
{
    Object object = std::ranges::max(group, {}, weightOf)->object;
    surround(group, object);
    joinKeypoints(group, object.findings.keypoints);
    std::vector<Mask> masks;
    for (const Piece *piece : group) {
        if (const auto &mask = piece->object.findings.mask)
            masks.push_back(*mask);
    }
    object.findings.mask = joinMasks(masks);
    return object;
}

Joined join(const Group &group)
{
    const int kind = group[0]->kind;
    if (group.size() == 1) {
        const Piece &piece = *group[0];
        const Extent inner = piece.look->seams.grown(-piece.look->slack());
        return {piece.object, kind, piece.isCut() ? Seen::InPart : Seen::InOneTile,
                !inner.contains(Extent::of(boundsOf(piece.object)))};
    }

    Extent all = group[0]->extent;
    float score = group[0]->object.kind.score;
    for (const Piece *piece : group) {
        all = all | piece->extent;
        score = std::max(score, piece->object.kind.score);
    }
    const auto rank = [&](const Piece *piece) {
        return std::pair(!piece->isCut() && piece->look->seams.contains(all),
                         piece->object.kind.score);
    };
    const Piece *best = std::ranges::max(group, {}, rank);
    Joined joined = rank(best).first ? Joined{best->object, kind, Seen::InOneTile}
                                     : Joined{joinedFrom(group), kind,
                                              isClosed(group, all) ? Seen::InPieces : Seen::InPart};
    joined.object.kind.score = score;
    return joined;
}

/// Raises the cells of `canvas` to the mask's values, less its threshold.
void paint(const Mask &mask, const Affine &toCanvas, cv::Mat1f &canvas)
{
    const auto [low, high] = Extent::of(toCanvas(mask.limit));
    const cv::Rect cells = cv::Rect(cv::Point(cvRound(low[0]), cvRound(low[1])),
                                    cv::Point(cvRound(high[0]), cvRound(high[1]))) &
                           cv::Rect({}, canvas.size());
    if (cells.empty())
        return;
    // OpenCV counts from the first cell's centre, on both sides.
    const Affine to = toCanvas(mask.toFrame);
    const Point first = to(Point{0.5f, 0.5f});
    const cv::Matx23d toCells(to.xx, to.xy, first.x - 0.5 - cells.x, to.yx, to.yy,
                              first.y - 0.5 - cells.y);
    cv::Mat values;
    cv::warpAffine(cv::Mat(*mask.values).reshape(1, mask.height), values, toCells, cells.size(),
                   cv::INTER_LINEAR, cv::BORDER_REPLICATE);
    values -= mask.threshold;
    cv::Mat part = canvas(cells);
    cv::max(part, values, part);
}

} // namespace

std::vector<Joined> joinPieces(std::span<const Piece> pieces, const Extent &area)
{
    std::vector<Joined> joined;
    std::ranges::transform(groupsOf(pieces, area), std::back_inserter(joined), join);
    return joined;
}

std::optional<Mask> joinMasks(std::span<const Mask> masks, size_t mostCells)
{
    std::vector<Mask> useful;
    std::ranges::copy_if(masks, std::back_inserter(useful), [](const Mask &mask) {
        return hasArea(mask.limit) && mask.width > 0 && mask.height > 0;
    });
    if (useful.size() < 2)
        return useful.empty() ? std::nullopt : std::optional(useful[0]);

    Extent all = Extent::of(useful[0].limit);
    float finest = INFINITY;
    for (const Mask &mask : useful) {
        all = all | Extent::of(mask.limit);
        const Box cell = mask.toFrame(Box{0, 0, 1, 1});
        finest = std::min({finest, cell.w, cell.h});
    }
    // Twice as fine, since the pieces' cells do not line up.
    const float side = std::max({finest / 2, 1.0f, std::sqrt(all.area() / float(mostCells))});
    Mask joined{.width = int(std::ceil(all.length(0) / side)),
                .height = int(std::ceil(all.length(1) / side)),
                .limit = all.box()};
    joined.toFrame = {all.length(0) / float(joined.width),  0,         all.low[0], 0,
                      all.length(1) / float(joined.height), all.low[1]};

    std::vector<float> values(size_t(joined.width) * joined.height, -1);
    cv::Mat1f canvas(joined.height, joined.width, values.data());
    for (const Mask &mask : useful)
        paint(mask, joined.toFrame.inverse(), canvas);
    joined.values = std::make_shared<const std::vector<float>>(std::move(values));
    return joined;
}

} // namespace onnxinfer::vision::stitching
