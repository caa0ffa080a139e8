// A value as someone wrote it, and how it is read.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxinfer {

/// The source of what the user set on an element, or with a flag.
constexpr std::string_view kUserSource = "property";

/// The readers throw, naming the source, if the text makes no sense.
struct Statement {
    std::string name;
    std::string text;
    /// "property", a file's name, "metadata", "the family yolox".
    std::string source;

    double number(double lowest, double highest) const;
    std::vector<float> numbers() const;
    /// In capitals or not.
    size_t placeAmong(std::span<const std::string_view> names) const;

    /// Throws "NAME is 'TEXT' in SOURCE, REASON".
    [[noreturn]] void refuse(std::string_view reason) const;

    bool operator==(const Statement &) const = default;
};

/// In any locale. It may be a quotient such as 1/255, and have a decimal comma.
std::optional<double> parseQuotient(std::string text);
std::string inLowerCase(std::string_view text);
/// Without spaces and tabs at its ends.
std::string_view trim(std::string_view text);
/// "person, car" -> {"person", "car"}.
std::vector<std::string> splitList(std::string_view list);

} // namespace onnxinfer
