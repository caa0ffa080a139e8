// The rules that tensorevents' property names, as that and the file change.
#pragma once

#include "engine/base/file.h"
#include "engine/vision/results/events.h"

#include <chrono>

namespace onnxinfer::gst {

class RulesSource {
public:
    /// Without a file there are no rules. If it throws, it still watches that file, to be mended.
    std::vector<vision::Rule> read(const std::optional<std::string> &file);

    /// Whether the file has changed since it was read, and has then been left alone. An editor may
    /// empty it before it writes, and the counts would go with the rules.
    bool hasChanged();

private:
    std::optional<FileStamp> whenRead_;
    std::optional<FileStamp> atLastLook_;
    std::chrono::steady_clock::time_point nextLook_;
};

} // namespace onnxinfer::gst
