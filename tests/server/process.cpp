#include "tests/server/process.h"

#include "pipelines/server/support/glib.h"

#include <arpa/inet.h>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <sstream>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace onnxinfer::test {

Seconds await(std::string_view what, const std::function<bool()> &condition)
{
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] { return Seconds(std::chrono::steady_clock::now() - start); };
    while (!condition()) {
        require(elapsed() < Seconds(90), "gave up waiting for {}", what);
        std::this_thread::sleep_for(std::chrono::milliseconds(40));
    }
    return elapsed();
}

std::string contentsOf(const std::filesystem::path &file)
{
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

Strings linesOf(const std::string &text)
{
    Strings lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line) && !stream.eof();)
        lines.push_back(line);
    return lines;
}

std::string fromEnvironment(const char *name)
{
    const char *value = g_getenv(name);
    if (!value)
        fail("{} is not set; run this with meson test", name);
    return value;
}

Process::Process(const Strings &command, const std::filesystem::path &name) : name_(name)
{
    std::vector<char *> words(command.size() + 1);
    for (size_t i = 0; i < command.size(); ++i)
        words[i] = const_cast<char *>(command[i].c_str());
    const auto create = [&](const char *suffix) {
        return open((name_ + suffix).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    };
    const int output = create(".out");
    const int errors = create(".err");
    const GSpawnChildSetupFunc dieWithParent = [](void *) { prctl(PR_SET_PDEATHSIG, SIGKILL); };
    server::ErrorSlot error;
    g_spawn_async_with_fds(nullptr, words.data(), nullptr,
                           GSpawnFlags(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD),
                           dieWithParent, nullptr, &id_, -1, output, errors, error.out());
    close(output);
    close(errors);
    require(!error, "{}; scripts/test installs what the tests need", error.message());
}

Process::~Process()
{
    if (!status_) {
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
}

void Process::signal(int number)
{
    require(isRunning(), "{} has exited:\n{}", name_, errors());
    kill(id_, number);
}

bool Process::isRunning()
{
    if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_)
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return !status_;
}

int Process::wait()
{
    await(name_ + " to exit", [&] { return !isRunning(); });
    return status_.value_or(-1);
}

void Process::awaitMessage(const std::string &text, int times)
{
    await(text, [&] {
        const bool canSayMore = isRunning();
        const std::string said = errors();
        int count = 0;
        for (size_t at = said.find(text); at != std::string::npos; at = said.find(text, at + 1))
            ++count;
        require(count >= times || canSayMore, "{} exited without '{}':\n{}", name_, text, said);
        return count >= times;
    });
}

ReservedPort::ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
{
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto *plain = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof address;
    const int yes = 1;
    require(setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
                bind(socket_, plain, size) == 0 && getsockname(socket_, plain, &size) == 0,
            "cannot reserve a port");
    number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort()
{
    close(socket_);
}

} // namespace onnxinfer::test
