#include "engine/base/error.h"
#include "engine/settings/labels/forms.h"

#include <charconv>

namespace onnxinfer::label_files {

std::optional<size_t> classNumberIn(std::string_view text)
{
    size_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

void nameClass(Names &names, size_t number, std::string name)
{
    constexpr size_t mostClasses = 1 << 20;
    require(number < mostClasses, "'{:.60}' has the number {}, and the limit is {}", name, number,
            mostClasses - 1);
    names.resize(std::max(names.size(), number + 1));
    require(names[number].empty(),
            "both '{:.60}' and '{:.60}' have the number {}; give each class its own", names[number],
            name, number);
    names[number] = std::move(name);
}

} // namespace onnxinfer::label_files
