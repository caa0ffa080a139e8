// Checking what an error says.
#pragma once

#include "engine/base/error.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {

/// Matches a string that contains all of `parts`.
template <typename... Parts>
auto mentions(const Parts &...parts)
{
    return ::testing::AllOf(::testing::HasSubstr(parts)...);
}

using Words = std::initializer_list<std::string_view>;

inline void expectWords(const std::string &text, Words words)
{
    for (const std::string_view part : words)
        EXPECT_TRUE(text.find(part) != std::string::npos) << part << " is not in: " << text;
}

/// The message of the Error that `action` throws.
template <typename Action>
std::string refusal(Action &&action)
{
    try {
        action();
    } catch (const Error &error) {
        return error.what();
    }
    ADD_FAILURE() << "nothing was refused";
    return {};
}

} // namespace onnxinfer::test
