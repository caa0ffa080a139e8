#include "tools/progress.h"

#include <fmt/core.h>

#include <unistd.h>

namespace onnxinfer::tools {

Progress::Progress() : isTerminal_(isatty(STDERR_FILENO) != 0) {}

void Progress::show(std::string_view task, double done)
{
    using namespace std::chrono_literals;
    if (task == task_ && Clock::now() - lastShown_ < (isTerminal_ ? 100ms : 10s))
        return;
    task_ = task;
    lastShown_ = Clock::now();
    const std::string line = fmt::format("onnxinfer: {}: {:.0f}%", task, 100 * done);
    if (isTerminal_) {
        fmt::print(stderr, "\r{:<{}}", line, lineLength_);
        lineLength_ = std::max(lineLength_, line.size());
    } else {
        fmt::print(stderr, "{}\n", line);
    }
}

void Progress::clear()
{
    if (lineLength_ > 0)
        std::fprintf(stderr, "\r%*s\r", int(lineLength_), "");
    lineLength_ = 0;
}

void Progress::clearFor(std::FILE *stream)
{
    if (isatty(fileno(stream)) != 0)
        clear();
}

} // namespace onnxinfer::tools
