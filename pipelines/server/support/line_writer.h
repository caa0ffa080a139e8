// Writes lines to a file or a pipe from a thread of its own.
#pragma once

#include "pipelines/server/support/outbox.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <thread>

namespace onnxinfer::server {

class Descriptor {
public:
    /// Writes to it fail if `number` is not open.
    static std::shared_ptr<Descriptor> copyOf(int number);
    /// Creates the file, or else appends to it.
    static std::shared_ptr<Descriptor> appendingTo(const std::filesystem::path &file);

    explicit Descriptor(int number) : number_(number) {}
    ~Descriptor();
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;

    /// Removes from `text` what it has written, and returns an errno, or 0 once that is all.
    int write(std::string_view &text, const std::stop_token &stop) const;
    /// Nothing if that cannot be read, as from a pipe.
    std::optional<bool> endsMidLine() const;

private:
    int number_;
};

/// A reader that stalls or leaves costs lines, and holds up nobody, not even the destructor.
class LineWriter {
public:
    /// Called from the writer's thread. Either may be empty.
    struct Listener {
        /// Gets the errno at the start of each run of failures.
        std::function<void(int)> failure;
        /// Gives a line to write in the place of so many that were lost.
        std::function<std::string(uint64_t)> gap;
    };

    LineWriter(std::shared_ptr<Descriptor> file, size_t capacity, Listener listener = {});

    /// Takes lines without their line break.
    Outbox &queue() { return queue_; }
    /// Takes effect between two lines.
    void redirect(std::shared_ptr<Descriptor> file);

private:
    void run(const std::stop_token &stop);
    std::shared_ptr<Descriptor> currentFile();

    const Listener listener_;
    Outbox queue_;
    std::mutex mutex_; // Guards file_.
    std::shared_ptr<Descriptor> file_;
    std::jthread thread_;
};

} // namespace onnxinfer::server
