// onnxinfer-npu-worker: holds a vendor's runtime, so that its faults end only this process.
#include "accelerators/npu/worker/service.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <thread>

namespace {

using namespace onnxinfer::npu;

constexpr size_t kLongestError = 4096;

/// Even while the runtime hangs. PR_SET_PDEATHSIG would follow the thread that started us instead.
[[noreturn]] void endWithHost(pid_t host)
{
    // A fork of the host may hold the socket open.
    constexpr int milliseconds = 500;
    pollfd socket{kWorkerSocket, POLLRDHUP};
    while (poll(&socket, 1, milliseconds) <= 0 && getppid() == host) {
    }
    _exit(0);
}

Json answer(Service &service, const Message &request)
{
    try {
        return service.answer(request);
    } catch (const std::exception &error) {
        return {{"error", std::string(error.what()).substr(0, kLongestError)}};
    }
}

} // namespace

int main() // NOLINT(bugprone-exception-escape): the host reports an abort as any other crash.
{
    ucred host{};
    if (socklen_t size = sizeof(host);
        getsockopt(kWorkerSocket, SOL_SOCKET, SO_PEERCRED, &host, &size) != 0) {
        std::fputs("onnxinfer starts this program itself, for device=npu\n", stderr);
        return 2;
    }
    fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
    // Ctrl-C is for the host, which may want to finish its frames.
    setsid();
    // So is a service manager's SIGTERM, which may go to every process that the host has started.
    std::signal(SIGTERM, SIG_IGN);
    std::thread(endWithHost, getppid()).detach();

    Service service;
    while (const auto request = receiveMessage(kWorkerSocket))
        sendMessage(kWorkerSocket, answer(service, *request));
    // Vendors' destructors have no business left, and some crash.
    _exit(0);
}
