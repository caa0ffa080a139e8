// A key file with the number of each line, which GKeyFile does not keep.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

struct Entry {
    std::string key;
    std::string value;
    int line = 0;
};

/// "[camera front door]" is of the kind "camera", and has the name "front door".
struct Group {
    const Entry *find(std::string_view key) const;

    std::string kind;
    std::string name;
    int line = 0;
    std::vector<Entry> entries;
};

/// Leaves out what it has complained of: bad lines, and groups and keys that are given twice.
std::vector<Group> parseKeyFile(std::string_view text, Problems &problems);

std::string_view trimmed(std::string_view text);
std::optional<int> parseInteger(std::string_view text, int least, int most);

/// "; did you mean 'x'?" if `word` is close to one of `known`, or else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string> &known);

} // namespace onnxinfer::server
