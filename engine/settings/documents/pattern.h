// Regular expressions, as GLib has them.
#pragma once

#include "engine/base/handle.h"

#include <glib.h>

#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

class Pattern {
public:
    explicit Pattern(const char *expression)
        : regex_(g_regex_new(expression, G_REGEX_RAW, {}, nullptr))
    {
    }

    /// The first match, and then each of its groups. Empty if there is none.
    std::vector<std::string> find(std::string_view text) const
    {
        GMatchInfo *match = nullptr;
        const bool found = g_regex_match_full(regex_.get(), text.empty() ? "" : text.data(),
                                              std::ssize(text), 0, {}, &match, nullptr);
        const Handle<GMatchInfo, g_match_info_free> owner(match);
        std::vector<std::string> groups(found ? g_regex_get_capture_count(regex_.get()) + 1 : 0);
        for (int i = 0; found && i < g_match_info_get_match_count(match); ++i)
            groups[i] = Handle<char, g_free>(g_match_info_fetch(match, i)).get();
        return groups;
    }

    bool isIn(std::string_view text) const { return !find(text).empty(); }

private:
    Handle<GRegex, g_regex_unref> regex_;
};

} // namespace onnxinfer
