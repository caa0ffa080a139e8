#include "accelerators/npu/process.h"

#include "accelerators/npu/protocol.h"
#include "engine/base/handle.h"

#include <fmt/core.h>
#include <glib.h>

#include <array>
#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>

namespace onnxinfer::npu {
namespace {

constexpr size_t kOutputKept = 1024;
/// A process that is stuck in its driver cannot be killed, and is then left behind.
constexpr int kKillMilliseconds = 1000;

/// Relative to the plugin or the command, so that a tree can be moved. The Python package has it
/// beside its module.
std::string findWorker()
{
    if (const char *named = std::getenv("ONNXINFER_NPU_WORKER"))
        return named;
    Dl_info module{};
    dladdr(reinterpret_cast<void *>(&findWorker), &module);
    std::error_code ignored;
    const bool isPlugin = std::string_view(module.dli_fname).ends_with(".so");
    const std::filesystem::path folder =
        std::filesystem::canonical(isPlugin ? module.dli_fname : "/proc/self/exe", ignored)
            .parent_path();
    for (const char *place :
         {isPlugin ? ONNXINFER_WORKER_FROM_PLUGIN : ONNXINFER_WORKER_FROM_COMMAND, ".",
          "../accelerators/npu"}) {
        if (const auto file = folder / place / "onnxinfer-npu-worker"; exists(file, ignored))
            return file;
    }
    throw DeviceFailure(fmt::format("onnxinfer-npu-worker was not installed with '{}'; install it, "
                                    "or name it in ONNXINFER_NPU_WORKER",
                                    module.dli_fname));
}

/// The status, or nothing if it still runs. The status is 0 if the host has reaped it itself.
std::optional<int> awaitEnd(pid_t id, int milliseconds)
{
    for (int status = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        if (waitpid(id, &status, WNOHANG) != 0)
            return status;
        if (milliseconds-- == 0)
            return std::nullopt;
    }
}

} // namespace

Process::Process(const std::vector<std::string> &environment)
{
    std::array<int, 2> ends{};
    requireSystem(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0,
                  "start the worker");
    socket_ = Descriptor(ends[0]);
    const Descriptor theirSocket(ends[1]);
    // A runtime that prints between calls must not block.
    requireSystem(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0, "start the worker");
    output_ = Descriptor(ends[0]);
    Descriptor theirOutput(ends[1]);
    // A copy, since GLib closes the descriptor that it is given.
    if (std::getenv("ONNXINFER_NPU_LOG"))
        theirOutput = Descriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, kWorkerSocket));
    const int output = theirOutput.get();

    Handle<char *, g_strfreev> variables(g_get_environ());
    for (const std::string &variable : environment) {
        const size_t equals = variable.find('=');
        variables.reset(g_environ_setenv(variables.release(), variable.substr(0, equals).c_str(),
                                         &variable[equals + 1], FALSE));
    }
    const std::string program = findWorker();
    const std::array<const char *, 2> arguments{program.c_str()};
    const int from = theirSocket.get();
    GError *error = nullptr;
    if (!g_spawn_async_with_pipes_and_fds(
            nullptr, arguments.data(), variables.get(), G_SPAWN_DO_NOT_REAP_CHILD, nullptr, nullptr,
            -1, output, output, &from, &kWorkerSocket, 1, &id_, nullptr, nullptr, nullptr, &error))
        throw DeviceFailure(Handle<GError, g_error_free>(error)->message);
}

void Process::readOutput()
{
    std::array<char, 65536> text;
    const ssize_t size = read(output_.get(), text.data(), text.size());
    if (size == 0)
        output_ = Descriptor();
    printed_.append(text.data(), std::max<ssize_t>(size, 0));
    printed_.erase(0, printed_.size() - std::min(printed_.size(), kOutputKept));
}

bool Process::awaitReply(int milliseconds)
{
    std::array<pollfd, 2> watched{{{socket_.get(), POLLIN}, {output_.get(), POLLIN}}};
    poll(watched.data(), watched.size(), milliseconds);
    if (watched[1].revents != 0)
        readOutput();
    return watched[0].revents != 0;
}

std::string Process::lastWords() const
{
    const std::string text = printed_.substr(0, printed_.find_last_not_of("\r\n") + 1);
    return text.substr(text.rfind('\n') + 1);
}

std::string Process::end(int patienceMilliseconds)
{
    const pid_t id = std::exchange(id_, 0);
    const std::optional<int> status = id > 0 ? awaitEnd(id, patienceMilliseconds) : 0;
    if (!status) {
        kill(id, SIGKILL);
        awaitEnd(id, kKillMilliseconds);
        return "hung up";
    }
    if (WIFSIGNALED(*status))
        return fmt::format("{} ({})", WTERMSIG(*status) == SIGKILL ? "was ended" : "crashed",
                           g_strsignal(WTERMSIG(*status)));
    return fmt::format("exited with status {}", WEXITSTATUS(*status));
}

} // namespace onnxinfer::npu
