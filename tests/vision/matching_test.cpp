#include "engine/vision/track/assignment.h"
#include "engine/vision/track/box_index.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

/// By trying everything.
float largestGain(std::span<const Pairing> offers, unsigned rows = 0, unsigned columns = 0)
{
    if (offers.empty())
        return 0;
    const auto [row, column, gain] = offers.front();
    const float without = largestGain(offers.subspan(1), rows, columns);
    if ((rows >> row & 1) != 0 || (columns >> column & 1) != 0)
        return without;
    return std::max(without,
                    gain + largestGain(offers.subspan(1), rows | 1 << row, columns | 1 << column));
}

TEST(Assignment, FindsTheLargestGain)
{
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::vector<Pairing> offers(random() % 20);
        for (Pairing &offer : offers)
            offer = {int(random() % 6), int(random() % 5), float(1 + random() % 9)};
        float total = 0;
        std::set<int> rows, columns;
        for (const auto &[row, column, gain] : bestPairings(offers)) {
            ASSERT_TRUE(rows.insert(row).second && columns.insert(column).second);
            total += gain;
        }
        ASSERT_EQ(total, largestGain(offers)) << round;
    }
}

TEST(Assignment, MovesNoMoreRowsForANewOneThanItMay)
{
    // Each row holds its own column, and would take the next. The last wants only the first.
    constexpr int chain = 10;
    std::vector<Pairing> offers;
    for (int row = 0; row < chain; ++row)
        offers.insert(offers.end(), {{row, row, 101}, {row, row + 1, 100}});
    offers.push_back({chain, 0, 50});
    EXPECT_THAT(bestPairings(offers, chain), SizeIs(chain + 1));
    EXPECT_THAT(bestPairings(offers, chain - 1), SizeIs(chain));
}

TEST(Assignment, UsesNothingTwiceWhenItsSearchesAreCutShort)
{
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::vector<Pairing> offers(200);
        for (Pairing &offer : offers)
            offer = {int(random() % 30), int(random() % 25), float(1 + random() % 9)};
        std::set<int> rows, columns;
        for (const auto &[row, column, gain] : bestPairings(offers, round % 4))
            ASSERT_TRUE(rows.insert(row).second && columns.insert(column).second);
        ASSERT_GE(columns.size(), 20);
    }
}

TEST(BoxIndex, FindsTheNearestWithinReach)
{
    std::mt19937 random(1);
    std::uniform_real_distribution<float> anywhere(0, 1000);
    std::vector<Object> objects(1000);
    std::vector<const Object *> pointers;
    for (Object &object : objects) {
        object.box = {anywhere(random), anywhere(random), 20, 20};
        pointers.push_back(&object);
    }
    const BoxIndex index(pointers);
    for (int round = 0; round < 50; ++round) {
        const Object wanted{.box = {anywhere(random), anywhere(random), 20, 20}};
        const double reach = 4 * round;
        const auto distance = [&](int i) {
            return std::hypot(objects[i].box.x - wanted.box.x, objects[i].box.y - wanted.box.y);
        };
        std::vector<int> nearest(objects.size());
        std::iota(nearest.begin(), nearest.end(), 0);
        std::erase_if(nearest, [&](int i) { return distance(i) > reach; });
        std::ranges::sort(nearest, {}, distance);
        nearest.resize(std::min<size_t>(nearest.size(), 32));
        ASSERT_THAT(index.mostLike(wanted, reach, 32), UnorderedElementsAreArray(nearest)) << round;
    }
}

} // namespace
} // namespace onnxinfer::vision
