#include "engine/vision/events/monitor.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>
#include <utility>

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

/// The frame is 1000 pixels square, and a person 40 by 100.
class Events : public Test {
protected:
    using Log = std::vector<std::string>;

    static Rule door() { return {.name = "door", .points = {{0.5f, 0}, {0.5f, 1}}}; }
    static Rule till()
    {
        return {.kind = Rule::Kind::Zone,
                .name = "till",
                .points = {{0.4f, 0.4f}, {0.6f, 0.4f}, {0.6f, 0.6f}, {0.4f, 0.6f}}};
    }

    static Object feetAt(Point feet, int64_t track = 1)
    {
        return {.id = int(track),
                .kind = {.label = "person"},
                .box = clip({feet.x - 20, feet.y - 100, 40, 100}, {0, 0, 1000, 1000}),
                .trackId = track};
    }

    /// Tracks that are not among the objects have ended, unless they are `lost`.
    Results frame(std::vector<Object> objects, std::vector<int64_t> lost = {})
    {
        for (const Object &object : objects)
            lost.push_back(object.trackId.value_or(0));
        std::ranges::sort(lost);
        last = {.inferred = true, .objects = std::move(objects), .liveTracks = std::move(lost)};
        monitor.update(last, {.xx = 1000, .yy = 1000}, period);
        events.insert(events.end(), last.events.begin(), last.events.end());
        return last;
    }

    /// At 100 pixels a second.
    void walk(const std::vector<Point> &way)
    {
        for (size_t i = 1; i < way.size(); ++i) {
            const Point from = way[i - 1], to = way[i];
            const int steps =
                int(std::ceil(std::hypot(to.x - from.x, to.y - from.y) / 100 / period - 1e-6));
            for (int step = i == 1 ? 0 : 1; step <= steps; ++step) {
                const float share = float(step) / float(steps);
                frame({feetAt({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)})});
            }
        }
    }

    /// The events of rules since the last call.
    Log log()
    {
        Log lines;
        for (const Event &event : std::exchange(events, {})) {
            if (!event.rule.empty())
                lines.emplace_back(event.direction ? nameOf(*event.direction) : nameOf(event.type));
        }
        return lines;
    }

    void restart(std::vector<Rule> rules)
    {
        monitor = {};
        monitor.setRules(std::move(rules));
        events.clear();
    }

    Monitor monitor;
    double period = 0.04;
    Results last;
    std::vector<Event> events;
};

TEST_F(Events, ForwardIsFromTheLeftOfOneWhoWalksAlongTheLine)
{
    // Who walks down the screen has its right side on their left.
    restart({door()});
    walk({{700, 500}, {300, 500}, {700, 500}, {300, 500}});
    EXPECT_EQ(log(), (Log{"forward", "backward", "forward"}));
    EXPECT_THAT(last.rules, ElementsAre(FieldsAre(_, _, 2, 1, 0, 0)));
    restart({{.name = "step", .points = {{0, 0.5f}, {1, 0.5f}}}});
    walk({{500, 300}, {500, 700}});
    EXPECT_EQ(log(), Log{"forward"});
}

TEST_F(Events, ALineIsFiniteAndMayBend)
{
    restart({{.name = "corner", .points = {{0.5f, 0.2f}, {0.5f, 0.5f}, {0.8f, 0.5f}}}});
    walk({{400, 150}, {900, 150}, {900, 700}, {400, 700}, {400, 600}});
    EXPECT_EQ(log(), Log{});
    // Right through the bend, and out over the second part.
    walk({{400, 600}, {600, 400}, {600, 600}});
    EXPECT_EQ(log(), (Log{"backward", "forward"}));
}

TEST_F(Events, CountsAreTheSameAtTwoInferencesASecond)
{
    Rule strip = till();
    strip.name = "strip";
    strip.points = {{0.21f, 0}, {0.23f, 0}, {0.23f, 1}, {0.21f, 1}};
    for (const double seconds : {0.04, 0.5}) {
        period = seconds;
        restart({door(), till(), strip});
        walk({{100, 500}, {900, 500}, {900, 800}, {100, 800}});
        EXPECT_EQ(log(),
                  (Log{"enter", "exit", "enter", "backward", "exit", "forward", "enter", "exit"}))
            << seconds;
    }
}

TEST_F(Events, ABoxThatJittersOnALineForAMinuteCountsNothing)
{
    Rule half = till();
    half.points = {{0.5f, 0}, {1, 0}, {1, 1}, {0.5f, 1}};
    std::mt19937 random(1);
    std::normal_distribution<float> noise;
    std::uniform_real_distribution<float> even(-1, 1);
    const std::function<float(int)> jitters[] = {
        [&](int) { return 0.05f * noise(random); },
        [&](int) { return 0.25f * even(random); },
        [](int i) { return i % 2 != 0 ? 0.2f : -0.2f; },
        [](int i) { return 0.05f * std::sin(float(i) / 10); },
        [](int i) { return i / 12 % 2 != 0 ? 0.07f : -0.07f; },
        [&, level = 0.0f](int) mutable { return level = 0.8f * level + 0.02f * noise(random); },
    };
    for (const double seconds : {0.04, 0.5}) {
        for (const auto &jitter : jitters) {
            period = seconds;
            restart({door(), {.name = "step", .points = {{0, 0.5f}, {1, 0.5f}}}, half});
            for (int i = 0; i < 60 / period; ++i)
                frame({feetAt({500 + 40 * jitter(i), 500 + 100 * jitter(i)})});
            EXPECT_THAT(log(), AnyOf(IsEmpty(), ElementsAre("enter")))
                << seconds << " " << &jitter - jitters;
        }
    }
}

TEST_F(Events, OneWhoLingersOnTheLineCountsOnceIfTheyGoOn)
{
    for (const float end : {300.0f, 700.0f}) {
        restart({door()});
        walk({{300, 500}, {500, 500}});
        for (int i = 0; i < 500; ++i)
            frame({feetAt({float(497 + i % 2 * 6), 500})});
        walk({{500, 500}, {end, 500}});
        EXPECT_EQ(log(), end > 500 ? Log{"backward"} : Log{});
    }
}

TEST_F(Events, OneWhoIsFirstSeenOnTheLineHasNotCrossedIt)
{
    for (const float start : {499.0f, 493.0f}) {
        restart({door()});
        walk({{start, 500}, {700, 500}});
        EXPECT_EQ(log(), start < 495 ? Log{"backward"} : Log{});
    }
}

TEST_F(Events, HiddenFeetAndPredictedBoxesCrossNothing)
{
    restart({{.name = "step", .points = {{0, 0.5f}, {1, 0.5f}}}});
    for (int i = 0; i < 100; ++i) {
        Object person = feetAt({500, 520});
        if (i >= 30 && i < 65)
            person.box.h = 55;
        if (i >= 70 && i < 80) {
            person.box.y -= 100;
            person.predicted = true;
        }
        frame({person});
    }
    EXPECT_EQ(log(), Log{});
}

TEST_F(Events, ALineAtTheEdgeCountsThoseWhoLeaveOrComeOverIt)
{
    for (const float y : {0.99f, 1.0f}) {
        restart({{.name = "sill", .points = {{0, y}, {1, y}}}});
        walk({{500, 800}, {500, 1060}});
        frame({});
        EXPECT_EQ(log(), Log{"forward"}) << y;
        walk({{500, 1060}, {500, 800}});
        EXPECT_EQ(log(), Log{"backward"}) << y;
        // One who is still there when the stream ends has not left.
        walk({{500, 800}, {500, 992}});
        monitor.endTracks();
        frame({});
        EXPECT_EQ(log(), Log{}) << y;
    }
}

TEST_F(Events, ACarThatComesQuicklyAtTheCameraCounts)
{
    period = 0.3;
    restart({{.name = "stop", .points = {{0, 0.5f}, {1, 0.5f}}}});
    for (const float side : {200.0f, 245.0f, 300.0f, 370.0f})
        frame({{.box = {500 - side, 220, 2 * side, side}, .trackId = 1}});
    frame({});
    EXPECT_EQ(log(), Log{"forward"});
}

TEST_F(Events, OnlyAConfirmedTrackCountsButThenItsWholeWay)
{
    restart({door()});
    for (const int64_t track : {1, 2}) {
        for (int x = 400; x <= 800; x += 2) {
            Object person = feetAt({float(x), 500}, track);
            person.tentative = true;
            ASSERT_THAT(frame({person}).events, IsEmpty());
        }
    }
    EXPECT_THAT(
        frame({feetAt({802, 500}, 2)}).events,
        ElementsAre(Event{Event::Type::Appear, 2, "person"},
                    Event{Event::Type::Cross, 2, "person", "door", Event::Direction::Backward}));
}

TEST_F(Events, AZoneTellsOfDwellLoiteringAndCrowds)
{
    Rule zone = till();
    zone.loiterMs = 1000;
    zone.crowd = 2;
    restart({zone});
    walk({{300, 500}, {700, 500}});
    EXPECT_THAT(events, ElementsAre(_, Field(&Event::type, Event::Type::Enter),
                                    Field(&Event::dwellMs, Optional(AllOf(Ge(1000), Le(1040)))),
                                    Field(&Event::dwellMs, Optional(AllOf(Ge(1960), Le(2040))))));
    EXPECT_EQ(log(), (Log{"enter", "loiter", "exit"}));

    const Object ann = feetAt({480, 500}, 2), bob = feetAt({520, 500}, 3),
                 eve = feetAt({500, 520}, 4);
    EXPECT_THAT(frame({ann}).objects.at(0).zones, ElementsAre("till"));
    frame({ann, bob});
    EXPECT_THAT(frame({ann, bob, eve}).rules, ElementsAre(FieldsAre(_, _, 0, 0, 3, 4)));
    frame({ann, bob});
    EXPECT_EQ(log(), (Log{"enter", "enter", "crowd", "enter", "exit"}));
}

TEST_F(Events, ALostTrackStaysInsideUntilItEnds)
{
    restart({till()});
    for (int i = 0; i <= 25; ++i)
        frame({feetAt({500, 500})});
    for (int i = 0; i < 200; ++i)
        ASSERT_EQ(frame({}, {1}).rules.at(0).inside, 1);
    EXPECT_THAT(frame({}).events,
                ElementsAre(Event{Event::Type::Exit, 1, "person", "till", {}, 1000},
                            Event{Event::Type::Disappear, 1, "person", "", {}, 1000}));
}

TEST_F(Events, FeetAtTheFramesEdgeAreInsideAndThoseNearABorderSettle)
{
    Rule floor = till();
    floor.points = {{0, 0.5f}, {1, 0.5f}, {1, 0.998f}, {0, 0.998f}};
    restart({floor});
    EXPECT_THAT(frame({feetAt({500, 1030})}).objects.at(0).zones, SizeIs(1));
    for (const float y : {503.0f, 497.0f}) {
        for (int i = 0; i < 200; ++i)
            frame({feetAt({500, y}, 2)});
        EXPECT_THAT(last.objects.at(0).zones, SizeIs(y > 500 ? 1 : 0));
    }
}

TEST_F(Events, RulesHeedTheirLabelsAndAnchor)
{
    Rule cars = till(), middles = till();
    cars.labels = {"car"};
    middles.name = "middles";
    middles.anchor = Rule::Anchor::Centre;
    restart({cars, middles});
    Object thing = feetAt({500, 440});
    EXPECT_THAT(frame({thing}).objects.at(0).zones, IsEmpty());
    thing.kind.label = "car";
    EXPECT_THAT(frame({thing, feetAt({500, 610}, 2)}).objects,
                ElementsAre(Field(&Object::zones, ElementsAre("till")),
                            Field(&Object::zones, ElementsAre("middles"))));
}

TEST_F(Events, AMaskRemovesObjectsWithTheirChildren)
{
    Rule mask = till();
    mask.kind = Rule::Kind::Mask;
    restart({mask});
    const Object face{.id = 9, .parentId = 1, .box = {490, 300, 10, 10}};
    frame({feetAt({500, 410}), feetAt({800, 500}, 2), face});
    EXPECT_THAT(last.objects, ElementsAre(Field(&Object::trackId, 2)));
    EXPECT_THAT(last.withheld, SizeIs(2));
    EXPECT_THAT(last.events, ElementsAre(Field(&Event::trackId, 2)));
    // One who stays behind it is gone, though the tracker still follows them.
    for (int i = 0; i < 60; ++i)
        frame({feetAt({500, 500}, 2)});
    EXPECT_EQ(events.back().type, Event::Type::Disappear);
}

TEST_F(Events, ChangedRulesKeepTheirCountsAndLeaveNoZoneOpen)
{
    restart({door(), till()});
    walk({{300, 500}, {550, 500}});
    log();
    Rule moved = door(), patient = till();
    moved.points = {{0.7f, 0}, {0.7f, 1}};
    patient.loiterMs = 60'000;
    monitor.setRules({patient, moved});
    EXPECT_THAT(frame({feetAt({550, 500})}).rules,
                ElementsAre(FieldsAre(_, _, 0, 0, 1, 1), FieldsAre(_, _, 0, 1, 0, 0)));
    EXPECT_EQ(log(), Log{});
    monitor.setRules({});
    frame({feetAt({550, 500})});
    EXPECT_EQ(log(), Log{"exit"});
}

TEST_F(Events, EveryEnterGetsItsExitWhateverTheTracksDo)
{
    std::mt19937 random(1);
    std::uniform_real_distribution<float> step(-40, 40);
    Rule people = till();
    people.name = "people";
    people.labels = {"person"};
    restart({till(), people});
    std::vector<Object> objects(8, feetAt({500, 500}));
    int64_t tracks = 0;
    for (int i = 0; i < 2000; ++i) {
        for (Object &object : objects) {
            if (i == 0 || random() % 50 == 0)
                object = feetAt({400, 500}, ++tracks);
            object.box.x += step(random);
            object.box.y += step(random);
            object.box.w = random() % 100 == 0 ? NAN : 40;
            object.kind.label = random() % 20 == 0 ? "dog" : "person";
        }
        frame(objects);
    }
    monitor.endTracks();
    EXPECT_THAT(frame({}).rules, Each(FieldsAre(_, _, 0, 0, 0, Gt(100))));
    std::map<std::pair<int64_t, std::string>, bool> isOpen;
    for (const Event &event : events) {
        const bool opens = event.type == Event::Type::Enter || event.type == Event::Type::Appear;
        ASSERT_NE(std::exchange(isOpen[{event.trackId, event.rule}], opens), opens);
    }
    EXPECT_THAT(isOpen, Each(Pair(_, false)));
}

} // namespace
} // namespace onnxinfer::vision
