// onnxinfer-server: runs models on live cameras, and serves the results and the annotated video.
#include "engine/base/heap.h"
#include "pipelines/server/camera/trial.h"
#include "pipelines/server/open_files.h"
#include "pipelines/server/server.h"

#include <CLI/CLI.hpp>
#include <glib-unix.h>

extern "C" {
#include <libavutil/log.h>
}

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>

namespace onnxinfer::server {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

constexpr const char *kExamples = R"(A configuration:
  [camera gate]
  uri=rtsp://user:password@192.0.2.10/stream
  models=objects

  [model objects]
  model=yolov8n.onnx
  keep-labels=person,car

  [line door]
  camera=gate
  points=0.5,0;0.5,1

  [server]
  recordings=recordings

Examples:
  onnxinfer-server site.conf > results.jsonl
  onnxinfer-server --check site.conf
  onnxinfer-server --shard 1/3 --http-port 9465 --rtsp-port 8555 site.conf
  xdg-open http://127.0.0.1:9464/
  ffplay rtsp://127.0.0.1:8554/gate
  curl http://127.0.0.1:9464/metrics

SIGHUP reads the configuration again. SIGTERM and SIGINT finish the frames under way, and exit.)";

void describeOptions(CLI::App &app, Invocation &invocation, bool &onlyCheck)
{
    const auto checkPort = [](const std::string &text) -> std::string {
        try {
            parsePort(text);
            return "";
        } catch (const Error &error) {
            return error.what();
        }
    };
    const auto takeShard = [&invocation](const std::string &text) {
        const auto shard = Shard::parse(text);
        if (!shard)
            throw CLI::ValidationError("--shard", "expected I/N with I from 0 to N-1, such as 0/3");
        invocation.shard = *shard;
    };
    app.add_option("CONFIG", invocation.file, "The key file")->required()->type_name("");
    app.add_flag("--check", onlyCheck,
                 "Try the configuration and its models, list the cameras, and exit");
    app.add_option_function<std::string>("--shard", takeShard,
                                         "Serve only share I of N of the cameras, counting from 0")
        ->type_name("I/N");
    app.add_option("--http-port", invocation.httpPort, "Replaces the key; 0 is any, and off none")
        ->check(checkPort)
        ->type_name("PORT");
    app.add_option("--rtsp-port", invocation.rtspPort, "Replaces the key; 0 is any, and off none")
        ->check(checkPort)
        ->type_name("PORT");
    app.add_option("--results", invocation.results,
                   "Replaces the key; - is standard output, and off none")
        ->type_name("FILE");
    app.set_version_flag("--version", ONNXINFER_VERSION);
    app.footer(kExamples);
}

void prepareProcess()
{
    tuneHeap();
    // Either write then fails like any other.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // Until it is watched. The configuration is read after that, so no change is missed.
    std::signal(SIGHUP, SIG_IGN);
    // Or else a socket would take a closed stream's number, and be sent its lines.
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
    raiseFileLimit();
    // libavformat's remarks would go to standard error, unredacted.
    av_log_set_level(AV_LOG_QUIET);
}

void listCameras(const Invocation &invocation)
{
    Config config = invocation.loadConfig();
    if (const std::string warnings = tryModels(invocation.file, config).report(); !warnings.empty())
        logLine(warnings);
    for (const CameraConfig &camera : config.cameras)
        std::puts(camera.name.c_str());
    require(std::fflush(stdout) == 0, "cannot write to standard output");
}

void serveCameras(const Invocation &invocation)
{
    std::unique_ptr<Server> server;
    // From now, so that one that comes while the models load is kept for later.
    const Watch hangUp(g_unix_signal_source_new(SIGHUP), [&] { server->reload(); });
    // There is nothing to finish yet, and a container's first process would ignore these.
    for (const int number : {SIGTERM, SIGINT})
        std::signal(number, [](int) { std::_Exit(0); });
    Config config = invocation.loadConfig();
    // Each camera tells the warnings when it runs.
    tryModels(invocation.file, config);
    const Watch terminate(g_unix_signal_source_new(SIGTERM), [&] { server->stop(); });
    const Watch interrupt(g_unix_signal_source_new(SIGINT), [&] { server->stop(); });
    server = std::make_unique<Server>(invocation, std::move(config));
    server->run();
    server.reset();
}

int runCommand(int argc, char **argv)
{
    CLI::App app(
        "Runs ONNX models on live cameras. It stores their events and shows them on a page. "
        "Results go out as JSON Lines and MQTT, and annotated video over RTSP.",
        "onnxinfer-server");
    Invocation invocation;
    bool onlyCheck = false;
    describeOptions(app, invocation, onlyCheck);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : kWrongUsage;
    }

    prepareProcess();
    if (ErrorSlot error; !gst_init_check(nullptr, nullptr, error.out()))
        fail("cannot start GStreamer: {}", error.message());
    const LogSession log;
    try {
        (onlyCheck ? listCameras : serveCameras)(invocation);
        return 0;
    } catch (const Error &error) {
        logLine(error.what());
        return kRefused;
    }
}

} // namespace
} // namespace onnxinfer::server

int main(int argc, char **argv)
{
    try {
        return onnxinfer::server::runCommand(argc, argv);
    } catch (const std::exception &error) {
        onnxinfer::server::logLine(error.what());
        return onnxinfer::server::kRefused;
    }
}
