// How the tracker's time grows with the number of boxes in a frame.
#include "engine/vision/track/tracker.h"

#include <fmt/core.h>

#include <cstdlib>
#include <ctime>
#include <functional>
#include <random>

namespace {

using namespace onnxinfer::vision;

constexpr int kFrames = 90;
constexpr int kFrameSide = 4000;
/// Of the time for ten times the boxes.
constexpr double kMostGrowth = 20;

/// Gives a new number in 0..1 at each call.
using Chance = std::function<float()>;

struct Scene {
    const char *name;
    Box (*box)(int number, int frame, const Chance &chance);
};

constexpr Scene kScenes[] = {
    {"Apart",
     [](int number, int frame, const Chance &chance) {
         const auto [row, column] = std::div(number, 100);
         return Box{float(39 * column + frame) + chance(), float(39 * row) + chance(), 10, 10};
     }},
    {"Overlapping, moving together",
     [](int number, int frame, const Chance &chance) {
         const auto [row, column] = std::div(number, 100);
         return Box{float(column + frame) + chance(), float(row) + chance(), 400, 400};
     }},
    {"Overlapping, at random",
     [](int, int, const Chance &chance) {
         return Box{50 * chance(), 50 * chance(), 400 + 50 * chance(), 400 + 50 * chance()};
     }},
    {"All equal", [](int, int, const Chance &) { return Box{100, 100, 400, 400}; }},
};

class Crowd {
public:
    Crowd(const Scene &scene, int count) : scene_(scene), count_(count) {}

    /// Tracks a frame. It is in processor time, so that other work on the machine does not count.
    double millisecondsFor(int frame)
    {
        const Chance chance = [&] { return std::uniform_real_distribution<float>()(random_); };
        Results results{.inferred = true};
        for (int number = 0; number < count_; ++number)
            results.objects.push_back(
                {.id = number, .kind = {.score = 0.9f}, .box = scene_.box(number, frame, chance)});
        const std::clock_t start = std::clock();
        tracker_.update(results, kFrameSide, kFrameSide, 1.0 / 30);
        return 1000.0 * double(std::clock() - start) / CLOCKS_PER_SEC;
    }

private:
    const Scene &scene_;
    int count_;
    std::mt19937 random_;
    Tracker tracker_;
};

} // namespace

int main()
{
    bool isMet = true;
    fmt::print("| Boxes | 1,000, ms | 10,000, ms | Ratio |\n|---|---:|---:|---:|\n");
    for (const Scene &scene : kScenes) {
        Crowd small(scene, 1000), large(scene, 10'000);
        // The first frame has nothing to match.
        small.millisecondsFor(0);
        large.millisecondsFor(0);
        double few = 0, many = 0;
        // By turns, since the machine's speed may change.
        for (int frame = 1; frame <= kFrames; ++frame) {
            few += small.millisecondsFor(frame) / kFrames;
            many += large.millisecondsFor(frame) / kFrames;
        }
        fmt::print("| {} | {:.1f} | {:.0f} | {:.1f} |\n", scene.name, few, many, many / few);
        isMet &= many <= kMostGrowth * few;
    }
    return isMet ? 0 : 1;
}
