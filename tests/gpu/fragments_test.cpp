// Drivers deal a matrix's elements in many ways, of which only one runs here.
#include "accelerators/gpu/fragments.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

namespace onnxinfer::test {
namespace {

/// Gives the line and the term of an invocation's element.
using Dealer = std::function<std::pair<int, int>(int lane, int index)>;

gpu::Deal dealOf(const gpu::MatrixUnit &unit, int held, const Dealer &dealer)
{
    gpu::Deal deal(unit.subgroupSize);
    for (int lane = 0; lane < unit.subgroupSize; ++lane) {
        for (int index = 0; index < held; ++index) {
            const auto [line, term] = dealer(lane, index);
            deal[lane].push_back(line * unit.depth + term);
        }
    }
    return deal;
}

int weigh(gpu::BitWeights weights, int number)
{
    int sum = 0;
    for (; number > 0; number /= 2, weights /= 16)
        sum += number % 2 * int(weights % 16);
    return sum;
}

/// Loads as matrices.comp does. Returns, for each product and each of its terms, which term in
/// memory that is. Every element must be filled, from its own line, and all lines must agree.
std::vector<int> termsLoaded(const gpu::Fragments &all, const gpu::Fragment &fragment,
                             const gpu::Deal &deal)
{
    const int depth = all.unit.depth;
    std::vector<int> loaded(size_t(gpu::kOctet / all.run) * depth, -1);
    for (int lane = 0; lane < std::ssize(deal); ++lane) {
        std::set<int> filled;
        for (int run = 0; run < fragment.runs; ++run) {
            const int line = weigh(fragment.lineOfLane, lane) + weigh(fragment.lineOfRun, run);
            const int octet = weigh(fragment.octetOfLane, lane) + weigh(fragment.octetOfRun, run);
            for (int term = 0; term < gpu::kOctet; ++term) {
                const int index = weigh(fragment.elementOfRun, run) +
                                  weigh(fragment.elementOfTerm, term % all.run);
                filled.insert(index);
                const int element = deal[lane].at(index);
                EXPECT_EQ(element / depth, line);
                const int own = gpu::kOctet * octet + term;
                const int before =
                    std::exchange(loaded.at(term / all.run * depth + element % depth), own);
                EXPECT_TRUE(before == -1 || before == own);
            }
        }
        EXPECT_EQ(filled.size(), deal[lane].size());
    }
    return loaded;
}

void expectEachTermOnce(const gpu::MatrixUnit &unit, const gpu::Deal &source,
                        const gpu::Deal &weights, int run)
{
    const auto found = gpu::fragmentsOf(unit, source, weights);
    if (!found)
        FAIL() << "the deal was refused";
    EXPECT_EQ(found->run, run);
    std::vector<int> terms = termsLoaded(*found, found->source, source);
    EXPECT_EQ(termsLoaded(*found, found->weights, weights), terms);
    std::ranges::sort(terms);
    std::vector<int> each(terms.size());
    std::iota(each.begin(), each.end(), 0);
    EXPECT_EQ(terms, each);
}

constexpr gpu::MatrixUnit kSquares{16, 16, 16, 32};

/// As the PTX manual has mma.m16n8k16. The weights are two of its matrices, side by side.
gpu::Deal tensorCoreDeal(bool ofWeights)
{
    return dealOf(kSquares, 8, [&](int lane, int index) {
        const int lower = index / 2 % 2, upper = index / 4;
        return std::pair(lane / 4 + 8 * (ofWeights ? upper : lower),
                         lane % 4 * 2 + index % 2 + 8 * (ofWeights ? lower : upper));
    });
}

TEST(Fragments, OfTensorCores)
{
    expectEachTermOnce(kSquares, tensorCoreDeal(false), tensorCoreDeal(true), 4);
}

TEST(Fragments, OfWholeLinesThatSeveralInvocationsHold)
{
    const gpu::MatrixUnit unit{16, 16, 16, 64};
    const gpu::Deal deal =
        dealOf(unit, 16, [](int lane, int index) { return std::pair(lane % 16, index); });
    expectEachTermOnce(unit, deal, deal, 8);
}

TEST(Fragments, OfOperandsThatAreDealtCrosswise)
{
    const gpu::MatrixUnit unit{8, 16, 16, 16};
    expectEachTermOnce(
        unit, dealOf(unit, 8, [](int lane, int index) { return std::pair(index, lane); }),
        dealOf(unit, 16, [](int lane, int index) { return std::pair(lane, index); }), 1);
}

TEST(Fragments, OfAnyOtherDealAreRefused)
{
    const auto isTaken = [](const std::function<void(gpu::Deal &)> &change) {
        gpu::Deal source = tensorCoreDeal(false);
        change(source);
        return gpu::fragmentsOf(kSquares, source, tensorCoreDeal(true)).has_value();
    };
    EXPECT_FALSE(isTaken([](gpu::Deal &deal) { std::swap(deal[7][3], deal[9][3]); }));
    EXPECT_FALSE(isTaken([](gpu::Deal &deal) { deal[5].pop_back(); }));
    EXPECT_FALSE(isTaken([](gpu::Deal &deal) { deal.resize(16); }));
    EXPECT_FALSE(isTaken([](gpu::Deal &deal) { std::ranges::fill(deal, std::vector<int>(8)); }));
    EXPECT_FALSE(isTaken([](gpu::Deal &deal) { std::ranges::fill(deal, std::vector<int>()); }));
}

} // namespace
} // namespace onnxinfer::test
