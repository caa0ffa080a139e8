// The folder in which a provider keeps what it has compiled for one partition.
#pragma once

#include <filesystem>

namespace onnxinfer::npu {

/// Providers write their files in place, and trust what they find. So a new one is written as a
/// draft that no other process knows of, and gets its name when it is whole.
class CompilerFolder {
public:
    explicit CompilerFolder(std::filesystem::path place);
    ~CompilerFolder();
    CompilerFolder(const CompilerFolder &) = delete;
    CompilerFolder &operator=(const CompilerFolder &) = delete;

    /// What to tell the provider.
    const std::filesystem::path &path() const { return path_; }
    bool isDraft() const { return path_ != place_; }

    /// Gives a draft its name, unless it is still empty or another process was quicker.
    void publish() const;
    void discard() const;

private:
    std::filesystem::path place_;
    std::filesystem::path path_;
};

} // namespace onnxinfer::npu
