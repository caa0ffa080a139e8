// Telling on standard error how far a long task has come.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>

namespace onnxinfer::tools {

/// A terminal gets one line that changes and then goes. A log gets a line as each task begins, and
/// one now and then while it lasts.
class Progress {
public:
    Progress();
    ~Progress() { clear(); }
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;

    /// `done` is from 0 to 1.
    void show(std::string_view task, double done);
    /// Before anything else is printed.
    void clear();
    /// The same, if `stream` is a terminal too.
    void clearFor(std::FILE *stream);

private:
    using Clock = std::chrono::steady_clock;

    bool isTerminal_;
    std::string task_;
    Clock::time_point lastShown_;
    size_t lineLength_ = 0;
};

} // namespace onnxinfer::tools
