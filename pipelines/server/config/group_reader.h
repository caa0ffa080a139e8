// Typed values from one group of a key file.
#pragma once

#include "pipelines/server/config/key_file.h"

#include <functional>

namespace onnxinfer::server {

/// Each call names a key that the group may have. A key that is absent or wrong leaves its target
/// as it was.
class GroupReader {
public:
    /// Relative paths begin at `folder`.
    GroupReader(const Group &group, std::filesystem::path folder, Problems &problems)
        : group_(group), folder_(std::move(folder)), problems_(problems)
    {
    }

    /// An Error that `use` throws becomes a problem on the key's line.
    void read(const std::string &key, const std::function<void(const std::string &)> &use);
    /// The same for free text, in which quotes or a comment would go unnoticed.
    void readVerbatim(const std::string &key, const std::function<void(const std::string &)> &use);

    void text(const std::string &key, std::string &target);
    void flag(const std::string &key, bool &target);
    void integer(const std::string &key, int &target, int least, int most);
    /// A file that must exist.
    void file(const std::string &key, std::string &target);
    /// From `key`, or from the first line of the file that "`key`-file" names.
    void password(const std::string &key, std::string &target);

    void demand(const std::string &key, std::string_view example);
    /// Complains of each of `keys` that is present.
    void forbid(const std::vector<std::string> &keys, std::string_view reason);
    /// Complains of the keys that no call has named.
    void finish();

    const Group &group() const { return group_; }
    std::filesystem::path resolve(const std::string &path) const { return folder_ / path; }
    /// Throws unless it can be read.
    std::filesystem::path resolveFile(const std::string &path) const;

private:
    const Group &group_;
    std::filesystem::path folder_;
    Problems &problems_;
    std::vector<std::string> known_;
};

} // namespace onnxinfer::server
