#include "pipelines/server/support/line_writer.h"

#include "pipelines/server/support/glib.h"

#include <cerrno>
#include <climits>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace onnxinfer::server {

std::shared_ptr<Descriptor> Descriptor::copyOf(int number)
{
    return std::make_shared<Descriptor>(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

std::shared_ptr<Descriptor> Descriptor::appendingTo(const std::filesystem::path &file)
{
    const int number =
        open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (const int error = errno; number < 0)
        fail("cannot write to '{}': {}", file.string(), g_strerror(error));
    return std::make_shared<Descriptor>(number);
}

Descriptor::~Descriptor()
{
    if (number_ >= 0)
        close(number_);
}

int Descriptor::write(std::string_view &text, const std::stop_token &stop) const
{
    struct stat status{};
    if (fstat(number_, &status) != 0)
        return errno;
    // O_NONBLOCK would also affect whoever shares standard output. A pipe that is ready takes
    // PIPE_BUF bytes without blocking.
    const size_t step = S_ISREG(status.st_mode) ? text.size() : PIPE_BUF;
    while (!text.empty()) {
        constexpr int kGlanceMs = 50;
        if (pollfd watched{number_, POLLOUT, 0}; poll(&watched, 1, kGlanceMs) <= 0) {
            if (stop.stop_requested())
                return ECANCELED;
            continue;
        }
        const ssize_t written = ::write(number_, text.data(), std::min(step, text.size()));
        if (written >= 0)
            text.remove_prefix(written);
        else if (errno != EINTR && errno != EAGAIN)
            return errno;
    }
    return 0;
}

std::optional<bool> Descriptor::endsMidLine() const
{
    struct stat status{};
    if (fstat(number_, &status) != 0 || !S_ISREG(status.st_mode))
        return std::nullopt;
    if (status.st_size == 0)
        return false;
    // This one is only for writing, and the name of standard output is not known.
    const Descriptor reader(
        open(fmt::format("/proc/self/fd/{}", number_).c_str(), O_RDONLY | O_CLOEXEC));
    char last = 0;
    if (pread(reader.number_, &last, 1, status.st_size - 1) != 1)
        return std::nullopt;
    return last != '\n';
}

LineWriter::LineWriter(std::shared_ptr<Descriptor> file, size_t capacity, Listener listener)
    : listener_(std::move(listener)), queue_(capacity), file_(std::move(file)),
      thread_([this](const std::stop_token &stop) { guarded([&] { run(stop); }); })
{
}

void LineWriter::redirect(std::shared_ptr<Descriptor> file)
{
    const std::scoped_lock lock(mutex_);
    file_ = std::move(file);
}

std::shared_ptr<Descriptor> LineWriter::currentFile()
{
    const std::scoped_lock lock(mutex_);
    return file_;
}

void LineWriter::run(const std::stop_token &stop)
{
    bool isFailing = false;
    bool isMidLine = false;
    std::weak_ptr<Descriptor> lastFile;
    uint64_t lostAndTold = 0;
    while (const auto message = queue_.take(stop)) {
        const std::shared_ptr<Descriptor> file = currentFile();
        // What a crash or a full disk cut short must not spoil the next line too.
        if (std::exchange(lastFile, file).lock() != file || isFailing)
            isMidLine = file->endsMidLine().value_or(isMidLine);
        std::string line = isMidLine ? "\n" : "";
        const uint64_t lost = queue_.counts().dropped;
        if (listener_.gap && lost > lostAndTold)
            line += listener_.gap(lost - lostAndTold) + '\n';
        line += message->text + '\n';
        std::string_view rest = line;
        const int error = file->write(rest, stop);
        if (rest.size() < line.size())
            isMidLine = !rest.empty();
        if (error && error != ECANCELED && !isFailing && listener_.failure)
            listener_.failure(error);
        isFailing = error != 0;
        if (!isFailing)
            lostAndTold = lost;
        queue_.settle(!isFailing);
    }
}

} // namespace onnxinfer::server
