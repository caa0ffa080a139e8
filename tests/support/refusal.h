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
