// Typed values from the configuration's groups, and what is wrong with them.
#pragma once

#include "engine/settings/documents/key_file.h"

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

namespace onnxinfer::server {

/// What is wrong with a file, collected so that the user sees it all at once.
class Problems {
public:
    explicit Problems(std::filesystem::path file) : file_(std::move(file)) {}

    void add(int line, const std::string &text);
    /// A line "FILE:LINE: text" for each.
    std::string report() const;
    /// Throws the report as an Error, if there are any.
    void raise() const;

private:
    std::filesystem::path file_;
    std::multimap<int, std::string> texts_;
};

using Entry = KeyFile::Entry;

/// "[camera front door]" is of the kind "camera", and has the name "front door".
struct Group : KeyFile::Group {
    std::string kind;
    std::string name;
};

/// Leaves out what it has complained of: bad lines, and groups and keys that are given twice.
/// Rules may share a heading, since each camera has its own.
std::vector<Group> readGroups(std::string_view text, Problems &problems);

std::optional<int> parseInteger(std::string_view text, int least, int most);

/// "; did you mean 'x'?" if `word` is close to one of `known`, or else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string> &known);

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
