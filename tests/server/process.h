// Programs that a test starts, and waiting for what they do.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace onnxinfer::test {

using Strings = std::vector<std::string>;
using Seconds = std::chrono::duration<double>;

/// Returns how long `condition` took to hold. Throws, which fails the test, after a time that even
/// a busy machine with sanitizers does not need.
Seconds await(std::string_view what, const std::function<bool()> &condition);

/// Empty if there is no such file.
std::string contentsOf(const std::filesystem::path &file);
/// Only those that have ended.
Strings linesOf(const std::string &text);
/// The value of a variable that Meson sets.
std::string fromEnvironment(const char *name);

/// It is killed with this object, or with the test if that crashes.
class Process {
public:
    /// Its standard output and error go to `name`.out and `name`.err.
    Process(const Strings &command, const std::filesystem::path &name);
    ~Process();
    Process(const Process &) = delete;
    Process &operator=(const Process &) = delete;

    int id() const { return id_; }
    void signal(int number);
    bool isRunning();
    /// The exit status, or 128 plus the signal.
    int wait();

    std::string output() const { return contentsOf(name_ + ".out"); }
    std::string errors() const { return contentsOf(name_ + ".err"); }
    /// Until standard error has `text` so many times.
    void awaitMessage(const std::string &text, int times = 1);

private:
    std::string name_;
    int id_ = 0;
    std::optional<int> status_;
};

/// A free port on loopback. It stays bound, so that nothing else is given it while the program that
/// listens on it is down.
class ReservedPort {
public:
    ReservedPort();
    ~ReservedPort();
    ReservedPort(const ReservedPort &) = delete;
    ReservedPort &operator=(const ReservedPort &) = delete;

    int number() const { return number_; }

private:
    int socket_;
    int number_ = 0;
};

} // namespace onnxinfer::test
