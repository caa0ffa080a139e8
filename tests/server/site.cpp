#include "tests/server/site.h"

#include "pipelines/server/support/glib.h"
#include "tests/support/model_builder.h"

#include <libsoup/soup.h>

#include <csignal>
#include <iostream>

namespace onnxinfer::test {

std::string cameraGroup(const std::string &name, const std::string &uri)
{
    return fmt::format("[camera {}]\nuri={}\nmodels=finder\n", name, uri);
}

std::string steadyCamera(const std::string &name, const RtspCamera &camera)
{
    return cameraGroup(name, camera.uri()) + "timeout-ms=60000\n";
}

RunningServer::RunningServer(const std::filesystem::path &config, const Strings &options,
                             const Strings &variables)
{
    Strings command{"env"};
    command.insert(command.end(), variables.begin(), variables.end());
    command.insert(command.end(),
                   {fromEnvironment("ONNXINFER_SERVER"), "--http-port=0", "--rtsp-port=0", config});
    command.insert(command.end(), options.begin(), options.end());
    process_ = std::make_unique<Process>(command, folder_.path() / "server");
    process_->awaitMessage("cameras to serve");
}

RunningServer::~RunningServer()
{
    EXPECT_NO_THROW(stop());
    if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0)
        std::cerr << "The server's log:\n" << log();
}

void RunningServer::stop()
{
    if (process_->isRunning())
        process_->signal(SIGTERM);
    EXPECT_EQ(process_->wait(), 0);
    // How GLib's and GStreamer's complaints about a misuse begin.
    EXPECT_THAT(log(), testing::Not(testing::ContainsRegex("(^|\n)(GLib|GStreamer|libsoup)")));
}

int RunningServer::portAfter(const std::string &words) const
{
    const std::string text = log();
    const size_t scheme = text.find("://", text.find(words));
    require(scheme != std::string::npos, "the log does not say '{}'", words);
    return std::stoi(text.substr(text.find(':', scheme + 1) + 1));
}

std::string RunningServer::videoUri(const std::string &path, const std::string &login) const
{
    return fmt::format("rtsp://{}127.0.0.1:{}/{}", login, rtspPort(), path);
}

Reply RunningServer::request(const std::string &path, const char *method) const
{
    const server::ObjectPtr<SoupSession> session(
        soup_session_new_with_options("proxy-resolver", nullptr, nullptr));
    const server::ObjectPtr<SoupMessage> message(
        soup_message_new(method, fmt::format("http://127.0.0.1:{}{}", httpPort(), path).c_str()));
    server::ErrorSlot error;
    const Handle<GBytes, g_bytes_unref> body(
        soup_session_send_and_read(session.get(), message.get(), nullptr, error.out()));
    require(!error, "{}: {}", path, error.message());
    size_t size = 0;
    const auto *text = static_cast<const char *>(g_bytes_get_data(body.get(), &size));
    return {soup_message_get_status(message.get()), {text, text + size}};
}

double RunningServer::metric(const std::string &series) const
{
    const std::string text = request("/metrics").body;
    const std::string opening = fmt::format("\nonnxinfer_{} ", series);
    const size_t at = text.find(opening);
    return at == std::string::npos ? -1 : std::stod(text.substr(at + opening.size()));
}

double RunningServer::metric(const std::string &name, const std::string &camera) const
{
    return metric(fmt::format("{}{{camera=\"{}\"}}", name, camera));
}

Seconds RunningServer::awaitUp(const std::string &camera, bool isUp) const
{
    return await(fmt::format("{} to be {}", camera, isUp ? "up" : "down"),
                 [&] { return metric("camera_up", camera) == double(isUp); });
}

std::vector<nlohmann::json> RunningServer::results(const std::string &camera) const
{
    std::vector<nlohmann::json> found;
    for (const std::string &line : linesOf(process_->output())) {
        if (auto result = nlohmann::json::parse(line); result.at("source") == camera)
            found.push_back(std::move(result));
    }
    return found;
}

Seconds RunningServer::awaitMoreResults(const std::string &camera, size_t count) const
{
    const size_t wanted = results(camera).size() + count;
    return await("results of " + camera, [&] { return results(camera).size() >= wanted; });
}

nlohmann::json
RunningServer::awaitResult(const std::string &camera,
                           const std::function<bool(const nlohmann::json &)> &matches) const
{
    size_t next = results(camera).size();
    std::vector<nlohmann::json> all;
    await("a result of " + camera, [&] {
        all = results(camera);
        while (next < all.size() && !matches(all[next]))
            ++next;
        return next < all.size();
    });
    return all[next];
}

void RunningServer::expectUntouched(const std::string &camera) const
{
    awaitMoreResults(camera);
    EXPECT_EQ(metric("camera_reconnects_total", camera), 0);
    EXPECT_THAT(log(), testing::Not(mentions(fmt::format("camera '{}' is down", camera))));
    const std::vector<nlohmann::json> all = results(camera);
    for (size_t i = 0; i < all.size(); ++i)
        ASSERT_EQ(all[i].at("frame").get<size_t>(), i);
}

bool wasInferred(const nlohmann::json &result)
{
    return result.at("inferred");
}

void Site::saveDetector(const std::string &name, const std::string &label) const
{
    constexpr int64_t kCells = 84;
    const std::vector<float> found{32, 32, 32, 24, 0.9f};
    const Tensor rows({DataType::Float32, {1, std::ssize(found), kCells}});
    std::ranges::fill(rows.values<float>(), 0);
    for (size_t i = 0; i < found.size(); ++i)
        rows.values<float>()[i * kCells] = found[i];
    ModelBuilder()
        .input("images", {DataType::Float32, {1, 3, 64, 64}})
        .metadata("author", "Ultralytics")
        .metadata("task", "detect")
        .metadata("stride", "32")
        .metadata("names", fmt::format("{{0: '{}'}}", label))
        .constant("rows", rows)
        .node("Identity", {"rows"}, {"output0"})
        .output("output0", rows.type())
        .save(folder.path() / name);
}

} // namespace onnxinfer::test
