// Key files: [headings], with key=value lines under them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

/// Unlike a GKeyFile, it keeps the numbers of its lines and goes on after a mistake.
struct KeyFile {
    /// Files of both kinds have been released, so neither can take the other's rules.
    enum class Dialect {
        /// As GStreamer reads it: a repeated group goes on, and a repeated key takes its last
        /// value. A backslash is only a backslash, as in a path.
        ModelInfo,
        /// Repeats are mistakes, and values have GLib's escapes. A heading is a kind, and perhaps
        /// one space and a name. No mistake quotes its line, which may hold a password.
        ServerConfig,
    };

    struct Entry {
        std::string key;
        std::string value;
        int line = 0;
    };
    struct Group {
        const Entry *find(std::string_view key) const;

        std::string heading;
        int line = 0;
        std::vector<Entry> entries;
    };
    struct Mistake {
        int line = 0;
        std::string text;
    };

    /// In the file's order, without what is among the mistakes.
    std::vector<Group> groups;
    std::vector<Mistake> mistakes;
};

/// A heading for which `mayRepeat` holds begins another group each time.
KeyFile readKeyFile(std::string_view text, KeyFile::Dialect dialect,
                    bool (*mayRepeat)(std::string_view heading) = nullptr);

} // namespace onnxinfer
