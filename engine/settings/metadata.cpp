#include "engine/settings/metadata.h"

#include "engine/base/image_input.h"

#include <glib.h>

#include <charconv>

namespace onnxinfer {
namespace {

constexpr std::string_view kMetadataSource = "the model's metadata";

/// Reads what Python's str() or JSON makes of a list or tuple of words, or of a dictionary from
/// numbers to words. The first has quotes and escapes that no JSON parser takes.
class NamesLiteral {
public:
    explicit NamesLiteral(std::string_view text) : rest_(text) {}

    /// Empty if it is anything else.
    std::vector<std::string> read() &&
    {
        const bool numbered = skip('{');
        const bool isTuple = !numbered && skip('(');
        if (!numbered && !isTuple && !skip('['))
            return {};
        const char end = numbered ? '}' : isTuple ? ')' : ']';
        std::vector<std::string> names;
        while (!skip(end)) {
            const auto index = numbered ? readKey() : names.size();
            auto name = readWord();
            if (!index || !name || *index >= kMostClasses)
                return {};
            names.resize(std::max(names.size(), *index + 1));
            names[*index] = std::move(*name);
            skip(',');
        }
        return names;
    }

private:
    static constexpr size_t kMostClasses = 1 << 20;

    bool skip(char mark)
    {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        const bool there = rest_.starts_with(mark);
        rest_.remove_prefix(there ? 1 : 0);
        return there;
    }

    std::optional<size_t> readKey()
    {
        const std::string word = readWord().value_or("");
        size_t index = 0;
        const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), index);
        return error == std::errc() && *end == '\0' && skip(':') ? std::optional(index)
                                                                 : std::nullopt;
    }

    /// A string, or a bare number.
    std::optional<std::string> readWord()
    {
        for (const char quote : {'\'', '"'}) {
            if (skip(quote))
                return readUpTo(quote);
        }
        const std::string digits(rest_.substr(0, rest_.find_first_not_of("0123456789")));
        rest_.remove_prefix(digits.size());
        return digits.empty() ? std::nullopt : std::optional(digits);
    }

    std::optional<std::string> readUpTo(char quote)
    {
        std::string text;
        while (!rest_.empty()) {
            const char next = take();
            if (next == quote)
                return text;
            if (next == '\\' && !rest_.empty())
                text += readEscape();
            else
                text += next;
        }
        return std::nullopt;
    }

    std::string readEscape()
    {
        const char kind = take();
        const size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
        if (digits == 0)
            return {kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind};
        gunichar code = readHex(digits);
        // JSON writes a character beyond 16 bits as two.
        if (code >> 10 == 0xd800 >> 10 && rest_.starts_with("\\u")) {
            rest_.remove_prefix(2);
            code = 0x10000 + ((code & 0x3ff) << 10) + (readHex(4) & 0x3ff);
        }
        char bytes[6];
        return {bytes, size_t(g_unichar_to_utf8(g_unichar_validate(code) ? code : 0xfffd, bytes))};
    }

    gunichar readHex(size_t digits)
    {
        const std::string_view word = rest_.substr(0, digits);
        gunichar code = 0xfffd;
        rest_.remove_prefix(std::from_chars(word.begin(), word.end(), code, 16).ptr - word.begin());
        return code;
    }

    char take()
    {
        const char next = rest_.front();
        rest_.remove_prefix(1);
        return next;
    }

    std::string_view rest_;
};

/// ONNX says that these keys and values are of any case.
std::string foldedEntry(const ModelFacts &facts, const char *key)
{
    for (const auto &[name, value] : facts.metadata) {
        if (g_ascii_strcasecmp(name.c_str(), key) != 0)
            continue;
        std::string folded = value;
        std::ranges::transform(folded, folded.begin(), g_ascii_tolower);
        return folded;
    }
    return {};
}

} // namespace

std::vector<int> integersIn(std::string_view text)
{
    // One number may stand alone.
    const bool isBare = !text.empty() && g_ascii_isdigit(text[0]);
    const std::string list = isBare ? "[" + std::string(text) + "]" : std::string(text);
    std::vector<int> numbers;
    for (const std::string &word : NamesLiteral(list).read()) {
        if (std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back()).ec !=
            std::errc())
            return {};
    }
    return numbers;
}

std::vector<std::string> namesInLiteral(std::string_view text)
{
    return NamesLiteral(text).read();
}

std::vector<std::string> labelsFromMetadata(const ModelFacts &facts)
{
    for (const char *key : {"names", "id2label", "labels", "classes", "class_names"}) {
        if (const auto entry = facts.metadata.find(key); entry != facts.metadata.end()) {
            if (auto names = namesInLiteral(entry->second); !names.empty())
                return names;
        }
    }
    return {};
}

Settings inputSettingsFromMetadata(const ModelProfile &profile)
{
    const ModelFacts &facts = profile.facts;
    static const std::map<std::string, std::string_view> meanings = {
        {"gray8", "color-order=gray"},
        {"rgb8", "color-order=rgb"},
        {"bgr8", "color-order=bgr"},
        {"nominalrange_0_255", "scale=1"},
        {"normalized_0_1", "scale=1/255"},
        {"normalized_1_1", "scale=2/255 mean=1"},
        {"nominalrange_16_235", "scale=219/255 mean=-16"},
    };
    Settings settings;
    for (const char *key : {"Image.BitmapPixelFormat", "Image.NominalPixelRange"}) {
        if (const auto meaning = meanings.find(foldedEntry(facts, key)); meaning != meanings.end())
            settings = settings.over({meaning->second, kMetadataSource});
    }

    // [height, width], which a fixed size needs no more.
    const auto image = findImageInput(facts.inputs);
    const std::vector<int> size = integersIn(foldedEntry(facts, "imgsz"));
    if (image && !size.empty() && image->height() == kFreeAxis)
        settings.offer("height", std::to_string(size.front()), kMetadataSource);
    if (image && !size.empty() && image->width() == kFreeAxis)
        settings.offer("width", std::to_string(size.back()), kMetadataSource);
    return settings;
}

} // namespace onnxinfer
