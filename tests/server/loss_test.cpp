// That whatever is lost is told as it happens, with its count.
#include "pipelines/server/support/line_writer.h"
#include "pipelines/server/support/loss_report.h"
#include "tests/server/site.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;

/// A named pipe of one page, which is read only on demand.
class SmallPipe {
public:
    explicit SmallPipe(const std::filesystem::path &path)
        : reader_(mkfifo(path.c_str(), 0600) == 0
                      ? open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                      : -1),
          owner_(reader_)
    {
        require(fcntl(reader_, F_SETPIPE_SZ, 1) > 0, "cannot make a pipe");
    }

    /// All that has come so far.
    const std::string &read()
    {
        std::array<char, 4096> block{};
        for (ssize_t size = 0; (size = ::read(reader_, block.data(), block.size())) > 0;)
            text_.append(block.data(), size);
        return text_;
    }

private:
    int reader_;
    server::Descriptor owner_;
    std::string text_;
};

class Loss : public Site {
protected:
    /// The sum of the numbers that follow `words` in `log`.
    static double sumAfter(const std::string &log, const std::string &words)
    {
        double sum = 0;
        for (size_t at = log.find(words); at != std::string::npos; at = log.find(words, at + 1))
            sum += std::stod(log.substr(at + words.size()));
        return sum;
    }
};

TEST_F(Loss, OfResultsIsToldWhenItBeginsAndEnds)
{
    const RtspCamera camera;
    SmallPipe pipe(folder.path() / "pipe");
    Broker broker;
    broker.kill();
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) + broker.group() +
                                   "queue-size=5\n[server]\nresults=pipe\nqueue-size=5\n"));
    server.process().awaitMessage("jsonl is losing results, ");
    server.process().awaitMessage("mqtt is losing results, ");

    broker.start();
    for (const std::string output : {"jsonl", "mqtt"}) {
        await("the count of " + output, [&] {
            pipe.read();
            return sumAfter(server.log(), output + " has stopped losing results, after ") ==
                   server.metric(fmt::format(R"(results_dropped_total{{output="{}"}})", output));
        });
    }
}

TEST_F(Loss, OfPacketsIsTold)
{
    const RtspCamera camera(
        "videotestsrc is-live=true "
        "! video/x-raw,format=I420,width=160,height=120,framerate=30/1 ! jpegenc ! rtpjpegpay "
        "mtu=60000 ! identity drop-probability=0.3 ! rtpjitterbuffer name=pay0");
    const RtspCamera sound;
    RunningServer server(
        configure(kFinder + steadyCamera("lossy", camera) + steadyCamera("sound", sound)));
    server.process().awaitMessage("camera 'lossy' is losing packets, ");
    server.awaitMoreResults("sound");
    EXPECT_GT(server.metric("camera_lost_packets_total", "lossy"), 0);
    EXPECT_EQ(server.metric("camera_lost_packets_total", "sound"), 0);
}

TEST_F(Loss, OfTheLogsOwnLinesIsToldInTheirPlace)
{
    SmallPipe pipe(folder.path() / "pipe");
    server::LineWriter writer(
        server::Descriptor::appendingTo(folder.path() / "pipe"), 2,
        {.gap = [](uint64_t lines) { return fmt::format("lost {}", lines); }});
    for (int i = 0; i < 100; ++i)
        writer.queue().push({.text = std::string(10'000, 'x')});
    await("the rest", [&] {
        pipe.read();
        return writer.queue().counts().pending == 0;
    });
    const std::string &text = pipe.read();
    EXPECT_LT(std::ranges::count(text, 'x'), 10 * 10'000);
    EXPECT_EQ(sumAfter(text, "lost ") * 10'000 + std::ranges::count(text, 'x'), 100 * 10'000);
}

TEST_F(Loss, ThatComesAndGoesIsCountedInFullWithoutFloodingTheLog)
{
    internal::CaptureStderr();
    {
        server::LossReport report("it", "things", "why");
        // One in every three seconds, for an hour.
        for (int second = 0; second < 3600; ++second)
            report.update(1 + second / 3, server::Clock::time_point(second * 1s));
    }
    const std::string log = internal::GetCapturedStderr();
    EXPECT_THAT(log, StartsWith("it is losing things, 1 so far: why\n"));
    EXPECT_EQ(sumAfter(log, "it has stopped losing things, after "), 1200);
    EXPECT_THAT(linesOf(log), SizeIs(AllOf(Gt(5), Lt(15))));
}

} // namespace
} // namespace onnxinfer::test
