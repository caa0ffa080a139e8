#include "engine/settings/documents/text.h"

#include "engine/base/error.h"
#include "engine/base/handle.h"

#include <glib.h>

#include <algorithm>

namespace onnxinfer {
namespace {

std::string fromUtf16(std::string_view bytes)
{
    gsize length = 0;
    const Handle<char, g_free> text(
        g_convert(bytes.data(), bytes.size(), "UTF-8", "UTF-16", nullptr, &length, nullptr));
    require(text != nullptr, "it begins as UTF-16, but does not go on so; save the file as UTF-8");
    return {text.get(), length};
}

} // namespace

std::string decodeText(std::string_view bytes)
{
    constexpr std::string_view utf8Mark = "\xef\xbb\xbf";
    const bool isUtf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    const std::string saved =
        isUtf16 ? fromUtf16(bytes)
                : std::string(bytes.substr(bytes.starts_with(utf8Mark) ? utf8Mark.size() : 0));
    std::string text;
    for (size_t number = 1; const std::string_view line : splitLines(saved)) {
        require(g_utf8_validate_len(line.data(), line.size(), nullptr),
                "line {} is not UTF-8 text; save the file as UTF-8", number++);
        text.append(line).push_back('\n');
    }
    return text;
}

std::vector<std::string_view> splitLines(std::string_view text)
{
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    }
    return lines;
}

std::string_view stripSpace(std::string_view text)
{
    while (!text.empty() && g_ascii_isspace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && g_ascii_isspace(text.back()))
        text.remove_suffix(1);
    return text;
}

} // namespace onnxinfer
