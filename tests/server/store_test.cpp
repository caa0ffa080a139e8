// The store of events, without a server.
#include "pipelines/server/recording/event_feed.h"
#include "pipelines/server/store/store.h"
#include "tests/server/site.h"

#include <random>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;
using server::EventRecord;
using server::Time;

/// 2027-01-15T08:00:00Z.
constexpr Time kMorning(1'800'000'000s);

EventRecord crossingAt(Time time, const std::string &camera = "gate")
{
    return {.time = time, .kind = {camera, "cross", "person", "door", "forward"}, .run = "r"};
}

std::vector<int64_t> idsOf(const std::vector<EventRecord> &events)
{
    std::vector<int64_t> ids(events.size());
    std::ranges::transform(events, ids.begin(),
                           [](const EventRecord &event) { return event.id.value_or(0); });
    return ids;
}

class Stored : public Test {
protected:
    server::Store &open(int retainMb = 100)
    {
        store_.reset();
        server::explainingFailures(
            place, [&] { store_.emplace(server::RecordingConfig{place, 2, retainMb}); });
        return store_.value(); // NOLINT(bugprone-unchecked-optional-access)
    }

    static EventRecord add(server::Store &store, EventRecord event)
    {
        store.events().add({&event, 1});
        return event;
    }

    SQLite::Database byHand() const
    {
        create_directories(place);
        return {(place / "events.db").string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE};
    }

    uint64_t bytesOnDisk() const
    {
        uint64_t total = 0;
        for (const auto &entry : std::filesystem::recursive_directory_iterator(place))
            total += entry.is_regular_file() ? entry.file_size() : 0;
        return total;
    }

    ScratchFolder folder;
    const std::filesystem::path place = folder.path() / "store";
    server::Censor censor;
    server::Archive archive{place, censor};

private:
    std::optional<server::Store> store_;
};

TEST_F(Stored, OfVersionOneOpensWhole)
{
    byHand().exec(contentsOf(fromEnvironment("ONNXINFER_OLD_STORES") + "/store_1.sql"));
    server::Store &store = open();
    const std::vector<EventRecord> events = archive.events({}, 10).events;
    ASSERT_THAT(events, SizeIs(2));
    EXPECT_EQ(server::toText(toJson(events[0])),
              R"({"id":42,"time":"2027-01-15T08:01:00.000000Z","source":"gate","run":"r",)"
              R"("type":"exit","track_id":7,"label":"car","rule":"bay","dwell_ms":1500})");
    EXPECT_EQ(
        server::toText(toJson(events[1])),
        R"({"id":41,"time":"2027-01-15T08:00:00.250000Z","source":"gate","run":"r",)"
        R"("type":"cross","track_id":7,"label":"car","rule":"door","direction":"forward",)"
        R"("text":"AB 123","score":0.75,"box":[0.25,0.5,0.125,0.5],)"
        R"("snapshot":"/api/media/1001.jpg","clip":"/api/media/1002.mp4","clip_offset_ms":5200})");
    EXPECT_EQ(archive.fileOf({1002, "mp4"}), place / "clips/1/0123456789ab-1002.mp4");
    EXPECT_THAT(store.events().totals(), ElementsAre(Pair(events[1].kind, 31)));
    EXPECT_THAT(store.events().resumeDeliveries({"mqtt", "webhook"}),
                ElementsAre(Pair("mqtt", 41), Pair("webhook", 42)));
    EXPECT_EQ(add(store, crossingAt(kMorning)).id, 43);
    censor.inherit(store.redactions());
    EXPECT_TRUE(censor.withholds("yard", R"({"labels":["car"],"invert":false,"keep-text":false})"));
}

TEST_F(Stored, MigratesByAllStepsOrByNone)
{
    SQLite::Database database = byHand();
    std::vector<const char *> steps{"CREATE TABLE t (a); INSERT INTO t VALUES (1)"};
    server::migrate(database, steps);
    steps.insert(steps.end(), {"UPDATE t SET a = a * 10", "nonsense"});
    EXPECT_THROW(server::migrate(database, steps), SQLite::Exception);
    EXPECT_EQ(database.execAndGet("SELECT a FROM t").getInt(), 1);

    steps.back() = "UPDATE t SET a = a + 5";
    server::migrate(database, steps);
    server::migrate(database, steps);
    EXPECT_EQ(database.execAndGet("SELECT a FROM t").getInt(), 15);
    EXPECT_EQ(database.execAndGet("PRAGMA user_version").getInt(), 3);
}

TEST_F(Stored, ThatIsNotOursOrIsLaterIsRefusedAndLeftAlone)
{
    const auto expectRefusal = [&](const char *words) {
        const std::string before = contentsOf(place / "events.db");
        EXPECT_THAT(refusal([&] { open(); }), mentions("events.db", words));
        EXPECT_EQ(contentsOf(place / "events.db"), before);
    };
    byHand().exec("CREATE TABLE diary (text)");
    expectRefusal("another program's");
    byHand().exec("PRAGMA application_id = 1332639817; PRAGMA user_version = 1000");
    expectRefusal("later version");
    folder.write("store/events.db", std::string(5000, 'x'));
    expectRefusal("move the folder aside");
}

TEST_F(Stored, HasOneWriter)
{
    open();
    EXPECT_THAT(refusal([&] { const server::Store second({place}); }),
                mentions("another server", "--shard"));
}

TEST_F(Stored, TextStaysText)
{
    const std::string odd = "'); DROP TABLE events; --\"%_../é";
    server::Store &store = open();
    const server::MediaName snapshot = store.media().addSnapshot({odd, kMorning}, "picture");
    add(store, {.time = kMorning,
                .kind = {odd, "enter", odd, odd},
                .appearance = {.snapshot = snapshot, .text = odd + "\xff"}});
    add(store, crossingAt(kMorning));

    const auto events =
        archive.events({.cameras = {odd}, .labels = {odd}, .rules = {odd}}, 10).events;
    ASSERT_THAT(events, SizeIs(1));
    EXPECT_EQ(nlohmann::json::parse(server::toText(toJson(events[0]))).at("text"), odd + "\uFFFD");
    EXPECT_THAT(archive.events({.cameras = {"%"}}, 10).events, IsEmpty());
    EXPECT_THAT(archive.fileOf(snapshot).value_or("").string(),
                MatchesRegex(".*/store/snapshots/0/[0-9a-f]+-1.jpg"));
}

TEST_F(Stored, PagesAndCountsAgreeWithAPlainSearch)
{
    std::mt19937 random(20); // NOLINT(cert-msc51-cpp)
    const auto any = [&](const Strings &names) { return names[random() % names.size()]; };
    const auto anyTime = [&] { return kMorning + 10min * (random() % 30); };
    const Strings names{"a", "b", "c"};
    std::vector<EventRecord> all(400);
    for (EventRecord &event : all) {
        event = {.time = anyTime(),
                 .kind = {any(names), any({"cross", "enter", "exit"}), any(names), any(names),
                          any({"forward", "backward"})}};
    }
    open().events().add(all);
    std::ranges::sort(all, std::greater(),
                      [](const EventRecord &event) { return std::pair(event.time, event.id); });

    for (int trial = 0; trial < 40; ++trial) {
        const auto some = [&] {
            return random() % 2 ? std::set<std::string>{any(names), any(names)}
                                : std::set<std::string>{};
        };
        server::EventFilter filter{.cameras = some(), .labels = some(), .rules = some()};
        if (trial % 2) {
            filter.after = anyTime();
            filter.before = filter.after + 100min;
        }
        std::vector<EventRecord> expected;
        std::map<std::tuple<Time, std::string, std::string>, std::array<int64_t, 3>> sums;
        for (const EventRecord &event : all) {
            const auto &[camera, type, label, rule, direction] = event.kind;
            if ((!filter.cameras.empty() && !filter.cameras.contains(camera)) ||
                (!filter.labels.empty() && !filter.labels.contains(label)) ||
                (!filter.rules.empty() && !filter.rules.contains(rule)))
                continue;
            if (event.time > filter.after && event.time < filter.before)
                expected.push_back(event);
            const Time hour = std::chrono::floor<std::chrono::hours>(event.time);
            if (type != "exit" && hour + 1h > filter.after && hour < filter.before)
                ++sums[{hour, camera, rule}][type == "enter" ? 2 : direction == "backward"];
        }

        std::vector<EventRecord> found;
        const size_t limit = 1 + random() % 60;
        for (std::optional<server::EventPlace> next = server::EventPlace(); next;) {
            const server::EventPage page = archive.events(filter, limit, *next);
            ASSERT_THAT(page.events, SizeIs(std::min(limit, expected.size() - found.size())));
            found.insert(found.end(), page.events.begin(), page.events.end());
            next = page.next;
            ASSERT_EQ(next.has_value(), found.size() < expected.size());
        }
        EXPECT_EQ(idsOf(found), idsOf(expected));

        decltype(sums) counted;
        for (const auto &[hour, camera, rule, totals] :
             archive.counts(filter).value_or(std::vector<server::HourCounts>()))
            counted[{hour, camera, rule}] = {totals.forward, totals.backward, totals.entered};
        EXPECT_EQ(counted, sums);
    }
}

TEST_F(Stored, ThatIsTooOldGoesAndItsCountsStay)
{
    server::Store &store = open();
    std::vector<std::filesystem::path> files;
    for (const Time time : {kMorning - 49h, kMorning - 47h}) {
        EventRecord event = crossingAt(time);
        event.appearance.snapshot = store.media().addSnapshot({"gate", time}, "picture");
        files.push_back(archive.fileOf(*event.appearance.snapshot).value_or(""));
        add(store, event);
    }
    EXPECT_TRUE(store.prune(kMorning));
    EXPECT_FALSE(store.prune(kMorning));
    EXPECT_THAT(idsOf(archive.events({}, 10).events), ElementsAre(2));
    EXPECT_FALSE(exists(files[0]));
    EXPECT_EQ(contentsOf(files[1]), "picture");
    EXPECT_THAT(open().events().totals(), ElementsAre(Pair(_, 2)));
}

TEST_F(Stored, StaysWithinItsRoomAndRemovesOnlyItsOwn)
{
    create_directories(place / "snapshots/0");
    const Strings others{"store/snapshots/0/1.jpg", "store/snapshots/0/000000000000-1.jpg",
                         "store/holiday.mp4"};
    for (const std::string &name : others)
        folder.write(name, "mine");
    server::Store &store = open(1);
    const std::string picture(100'000, 'x');
    for (int i = 0; i < 40; ++i) {
        store.makeRoom(picture.size());
        EventRecord event = crossingAt(kMorning + 1s * i);
        event.appearance.snapshot = store.media().addSnapshot({"gate", event.time}, picture);
        add(store, event);
        ASSERT_LE(bytesOnDisk(), 1u << 20);
    }
    const std::vector<EventRecord> events = archive.events({}, 100).events;
    ASSERT_THAT(events, SizeIs(40));
    const auto hasSnapshot = [](const EventRecord &event) {
        return event.appearance.snapshot.has_value();
    };
    EXPECT_TRUE(std::ranges::is_partitioned(events, hasSnapshot));
    EXPECT_GE(std::ranges::count_if(events, hasSnapshot), 6);
    EXPECT_THAT(refusal([&] { store.makeRoom(1 << 20); }), mentions("retain-mb"));
    EXPECT_TRUE(hasSnapshot(archive.events({}, 1).events.at(0))) << "nothing is given up in vain";

    std::vector<EventRecord> flood(500, crossingAt(kMorning + 1h));
    for (int i = 0; i < 40; ++i) {
        store.events().add(flood);
        while (store.prune(kMorning)) {
        }
    }
    EXPECT_LE(bytesOnDisk(), 1u << 20);
    EXPECT_EQ(archive.events({}, 1).events.at(0).id, flood.back().id);
    for (const std::string &name : others)
        EXPECT_EQ(contentsOf(folder.path() / name), "mine");
}

TEST_F(Stored, UnderLessRedactionThanItsCameraHasNowIsNeitherServedNorSent)
{
    const auto cameraWith = [](const char *labels, const char *flag = nullptr) {
        server::CameraConfig camera{"gate"};
        if (labels)
            camera.analysis.redaction = {{"tensorredact", "labels", labels}};
        if (flag)
            camera.analysis.redaction.push_back({"tensorredact", flag, "yes"});
        return camera;
    };
    const std::vector<std::tuple<server::CameraConfig, server::CameraConfig, bool>> cases{
        {cameraWith(nullptr), cameraWith("face"), false},
        {cameraWith("face"), cameraWith(nullptr), true},
        {cameraWith("face"), cameraWith("face,plate"), false},
        {cameraWith("plate, face"), cameraWith("face"), true},
        {cameraWith(""), cameraWith("face"), true},
        {cameraWith("face"), cameraWith(""), false},
        {cameraWith("face"), cameraWith("face", "invert"), false},
        {cameraWith("car", "invert"), cameraWith("car,bus", "invert"), true},
        {cameraWith("car,bus", "invert"), cameraWith("car", "invert"), false},
        {cameraWith("plate", "keep-text"), cameraWith("plate"), false},
        {cameraWith("plate"), cameraWith("plate", "keep-text"), true}};
    server::Store &store = open();
    for (const auto &[then, now, isShown] : cases) {
        censor.configure({then});
        EventRecord event = crossingAt(kMorning);
        event.redaction = redactionOf(then.analysis);
        SCOPED_TRACE(event.redaction + " to " + redactionOf(now.analysis));
        const server::MediaName name =
            store.media().addSnapshot({"gate", kMorning, event.redaction}, "picture");
        event.appearance = {.snapshot = name, .text = "AB 123"};
        server::EventFeed feed(nullptr, censor, 1);
        feed.push(add(store, event));

        censor.configure({now});
        const std::string sent = feed.tryTake().value_or(server::EventFeed::Item()).json;
        EXPECT_EQ(archive.fileOf(name).has_value(), isShown);
        EXPECT_EQ(sent, server::toText(toJson(archive.events({}, 1).events.at(0))));
        EXPECT_EQ(nlohmann::json::parse(sent).contains("text"), isShown);
        EXPECT_EQ(nlohmann::json::parse(sent).contains("snapshot"), isShown);
    }
}

TEST_F(Stored, MakesRoomInOrderOfArrivalAndPassesOverAFileThatWillNotGo)
{
    server::Store &store = open();
    std::vector<server::MediaName> names;
    // The clock has been set back.
    for (const Time time : {kMorning, kMorning, kMorning - 5h})
        names.push_back(store.media().addSnapshot({"gate", time}, "picture"));
    const std::filesystem::path stuck = archive.fileOf(names[0]).value_or("");
    std::filesystem::remove(stuck);
    create_directory(stuck);
    EXPECT_TRUE(store.media().removeOldest());
    EXPECT_TRUE(store.media().removeOldest());
    EXPECT_FALSE(archive.fileOf(names[0]) || archive.fileOf(names[1]));
    EXPECT_TRUE(open().media().has(names[2]));
}

TEST(SteadyCalendar, DistrustsALeapForwardForAnHour)
{
    server::SteadyCalendar calendar;
    const std::chrono::steady_clock::time_point start(10s);
    EXPECT_EQ(calendar.now(kMorning, start), kMorning);
    EXPECT_EQ(calendar.now(kMorning - 100h, start + 1s), kMorning - 100h);
    EXPECT_EQ(calendar.now(kMorning + 900h, start + 2s), std::nullopt);
    EXPECT_EQ(calendar.now(kMorning + 900h + 59min, start + 59min), std::nullopt);
    EXPECT_EQ(calendar.now(kMorning + 902h, start + 2h), kMorning + 902h);
}

TEST_F(Stored, ReachAnOutputInOrderThroughOutagesAndRestarts)
{
    std::mt19937 random(21); // NOLINT(cert-msc51-cpp)
    server::Store &store = open();
    auto feed = std::make_unique<server::EventFeed>(&archive, censor, 4);
    std::deque<server::EventFeed::Item> underWay;
    int64_t added = 0;
    int64_t arrived = 0;
    for (int step = 0; step < 1500 || arrived < added; ++step) {
        ASSERT_LT(step, 10'000);
        const auto choice = random() % 40;
        if (choice < 5 && step < 1500) {
            feed->push(add(store, crossingAt(kMorning)));
            ++added;
        } else if (choice == 5) {
            underWay.clear();
            feed->rewind();
        } else if (choice == 6) {
            underWay.clear();
            const int64_t sent = feed->lastSentId();
            feed = std::make_unique<server::EventFeed>(&archive, censor, 4);
            feed->resume(sent, added);
        } else if (step / 150 % 2 == 0) {
            continue;
        } else if (const auto item = choice % 2 ? feed->tryTake() : std::nullopt) {
            underWay.push_back(*item);
        } else if (!underWay.empty()) {
            ASSERT_EQ(nlohmann::json::parse(underWay.front().json).at("id"), ++arrived);
            feed->settle(underWay.front().serial, true);
            underWay.pop_front();
        }
        ASSERT_EQ(feed->counts().pending, uint64_t(added - arrived));
    }
    EXPECT_GT(added, 100);
}

TEST(EventFeed, WithoutAStoreKeepsTheNewest)
{
    const server::Censor censor;
    server::EventFeed feed(nullptr, censor, 2);
    for (const char *camera : {"a", "b", "c"})
        feed.push(crossingAt(kMorning, camera));
    EXPECT_THAT(feed.counts(), FieldsAre(0, 1, 2));
    EXPECT_THAT(feed.tryTake(), Optional(Field(&server::EventFeed::Item::camera, "b")));
}

} // namespace
} // namespace onnxinfer::test
