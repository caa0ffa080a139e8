// Events to receivers that take them, refuse them, stall and die.
#include "pipelines/server/output/webhook.h"
#include "tests/server/mocks.h"
#include "tests/server/site.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;

class Webhooks : public Site {
protected:
    using Answer = Receiver::Answer;
    using Post = Receiver::Post;

    static Answer accept(const Post & /*post*/) { return {}; }
    static int trackOf(const Post &post) { return nlohmann::json::parse(post.body).at("track_id"); }

    static std::vector<int> tracksAt(const Receiver &receiver)
    {
        std::vector<int> tracks;
        std::ranges::transform(receiver.posts(), std::back_inserter(tracks), trackOf);
        return tracks;
    }

    void push(int track, std::chrono::seconds age = 0s)
    {
        feed.push({.time = server::calendarTime() - age, .kind = {"gate"}, .trackId = track});
    }

    /// Returns the log.
    std::string postAll(const std::string &url)
    {
        internal::CaptureStderr();
        {
            const server::Webhook webhook(url, feed, bounds);
            feed.awaitEmpty(server::Clock::now() + 90s);
        }
        return internal::GetCapturedStderr();
    }

    server::Censor censor;
    server::EventFeed feed{nullptr, censor, 10'000};
    server::WebhookBounds bounds{
        .timeLimit = 60s, .attempts = 3, .firstPause = 1ms, .longestRetryAfter = 200ms};
};

TEST_F(Webhooks, GetEventsWithTheirLoginAndLeaveNoSecretInTheLog)
{
    const RtspCamera camera;
    std::atomic<int> attempts = 0;
    const Receiver receiver([&](const Post &) { return Answer{++attempts == 1 ? 503 : 200}; });
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) + "[server]\nwebhook=" +
                                   receiver.url("/Pa7h?k=Qu3ry", "me:Pw%2Frd@")),
                         {}, {"G_MESSAGES_DEBUG=libsoup"});
    await("the event",
          [&] { return server.metric(R"(results_delivered_total{output="webhook"})") == 1; });
    server.stop();

    const std::vector<Post> posts = receiver.posts();
    ASSERT_THAT(posts, SizeIs(3));
    EXPECT_THAT(posts[0].head, AllOf(StartsWith("POST /Pa7h?k=Qu3ry HTTP/1.1\r\n"),
                                     HasSubstr("Content-Type: application/json\r\n"),
                                     HasSubstr("Authorization: Basic bWU6UHcvcmQ=\r\n")));
    EXPECT_EQ(posts[0].body, posts[1].body);
    EXPECT_THAT(posts[1].body, mentions(R"("source":"gate")", R"("type":"appear")"));
    EXPECT_THAT(posts[2].body, HasSubstr(R"("type":"disappear")"));
    EXPECT_THAT(server.log(), AllOf(HasSubstr("fails: it answers 503"),
                                    Not(ContainsRegex("Pa7h|Qu3ry|Pw.*rd|did not reach"))));
}

TEST_F(Webhooks, AreTriedAgainOnlyWhereThatMayHelp)
{
    const Receiver elsewhere(accept);
    const Receiver receiver([&](const Post &post) {
        return Answer{trackOf(post), "Location: " + elsewhere.url() + "\r\nRetry-After: 0\r\n"};
    });
    for (const int status : {400, 500, 401, 408, 307, 429, 400, 202})
        push(status);
    const std::string log = postAll(receiver.url());
    EXPECT_THAT(tracksAt(receiver),
                ElementsAre(400, 500, 500, 500, 401, 408, 408, 408, 307, 429, 429, 429, 400, 202));
    EXPECT_THAT(feed.counts(), FieldsAre(1, 7, 0));
    EXPECT_THAT(elsewhere.posts(), IsEmpty());
    EXPECT_THAT(linesOf(log), AllOf(SizeIs(6), Contains(mentions("307", "not followed"))));
}

TEST_F(Webhooks, AreLeftAloneForAsLongAsTheyAskWithinABound)
{
    const Receiver receiver([](const Post &) { return Answer{429, "Retry-After: 86400\r\n"}; });
    push(1);
    const auto start = server::Clock::now();
    postAll(receiver.url());
    EXPECT_GE(server::Clock::now() - start, 2 * bounds.longestRetryAfter);
    EXPECT_THAT(feed.counts(), FieldsAre(0, 1, 0));
}

TEST_F(Webhooks, ThatAreDeadAreNotOfferedAnOldBacklog)
{
    const Receiver receiver([](const Post &post) { return Answer{trackOf(post) < 0 ? 200 : 503}; });
    // One that fails for what it says costs no other.
    push(1, 1h);
    push(-1, 1h);
    for (int track = 2; track < 5000; ++track)
        push(track, 1h);
    push(-2);
    push(-3, 1h);
    postAll(receiver.url());
    EXPECT_THAT(tracksAt(receiver), ElementsAre(1, 1, 1, -1, 2, 2, 2, 3, 3, 3, -2, -3));
    EXPECT_THAT(feed.counts(), FieldsAre(3, 4999, 0));
}

TEST_F(Webhooks, AreNotReadWithoutEnd)
{
    const Receiver receiver([](const Post &) {
        return Answer{200, "Content-Length: 1000000000000\r\n\r\n", std::string(30'000, 'x')};
    });
    bounds.timeLimit = 1h;
    push(1);
    push(2);
    postAll(receiver.url());
    EXPECT_THAT(feed.counts(), FieldsAre(2, 0, 0));
}

TEST_F(Webhooks, ThatDrawOutTheirAnswerHoldUpNeitherTheNextEventNorTheStop)
{
    const Receiver receiver([](const Post &) { return Answer{200, "Slow: ", "x"}; });
    bounds.timeLimit = 100ms;
    push(1);
    EXPECT_THAT(postAll(receiver.url()), HasSubstr("there is no answer"));
    EXPECT_THAT(feed.counts(), FieldsAre(0, 1, 0));

    bounds.timeLimit = 1h;
    push(2);
    {
        const server::Webhook webhook(receiver.url(), feed, bounds);
        await("the post", [&] { return Matches(Contains(2))(tracksAt(receiver)); });
    }
    EXPECT_THAT(feed.counts(), FieldsAre(0, 1, 1));
}

TEST_F(Webhooks, MustHaveATrustedCertificateForTheirAddress)
{
    const Identity right;
    const Identity misnamed("127.0.0.2");
    const auto postTo = [&](const Identity &identity, const Identity &trusted) {
        const server::ObjectPtr<GTlsDatabase> authorities(
            g_tls_file_database_new(trusted.certificate().c_str(), nullptr));
        g_tls_backend_set_default_database(g_tls_backend_get_default(), authorities.get());
        const Receiver receiver(accept, &identity);
        push(1);
        const std::string log = postAll(receiver.url());
        g_tls_backend_set_default_database(g_tls_backend_get_default(), nullptr);
        return std::pair(receiver.posts().size(), log);
    };
    EXPECT_THAT(postTo(right, right), Pair(1, ""));
    EXPECT_THAT(postTo(right, misnamed), Pair(0, HasSubstr("its certificate")));
    EXPECT_THAT(postTo(misnamed, misnamed), Pair(0, HasSubstr("its certificate")));
}

} // namespace
} // namespace onnxinfer::test
