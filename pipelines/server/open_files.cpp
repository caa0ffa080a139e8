#include "pipelines/server/open_files.h"

#include "engine/base/error.h"
#include "pipelines/server/output/client_limits.h"

#include <sys/resource.h>

namespace onnxinfer::server {
namespace {

// As measured, and some to spare. Each of GStreamer's buses and buffer pools takes two.
/// The outputs, the drivers, and a trial during a reload.
constexpr rlim_t kFilesOfServer = 48 + 2 * kMostHttpClients;
constexpr rlim_t kFilesPerCamera = 12;
/// UDP's sockets, or the buffers that a device exports.
constexpr rlim_t kMoreFilesPerCamera = 12;
constexpr rlim_t kFilesPerModel = 4;
/// The database's, and a clip for each client.
constexpr rlim_t kFilesOfStore = 16 + kMostHttpClients;
/// Two clips, and an encoder or the sockets for sound.
constexpr rlim_t kFilesPerRecorder = 12;
/// With an encoder of its own.
constexpr rlim_t kFilesPerViewer = 12;
constexpr rlim_t kFewestViewers = 2;

rlim_t filesOf(const CameraConfig &camera)
{
    const bool takesMore =
        camera.source.transport == "udp" || camera.source.address.kind == Address::Kind::V4l2;
    return kFilesPerCamera + (takesMore ? kMoreFilesPerCamera : 0) +
           kFilesPerModel * camera.analysis.models.size();
}

} // namespace

void raiseFileLimit()
{
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int roomForViewers(const Config &config)
{
    const std::vector<CameraConfig> &cameras = config.cameras;
    rlimit files{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t taken = kFilesOfServer;
    for (const CameraConfig &camera : cameras)
        taken += filesOf(camera);
    if (config.server.recording)
        taken += kFilesOfStore + kFilesPerRecorder * cameras.size();
    const rlim_t needed = taken + kFewestViewers * kFilesPerViewer;
    require(needed <= files.rlim_cur,
            "{} cameras need up to {} open files, and the limit is {}; raise it with ulimit -n or "
            "systemd's LimitNOFILE, or divide the cameras with --shard",
            cameras.size(), needed, files.rlim_cur);
    return int(std::min<rlim_t>((files.rlim_cur - taken) / kFilesPerViewer, kMostViewers));
}

} // namespace onnxinfer::server
