// How the engine refuses: an exception whose message is written for the user.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace onnxinfer {

/// Bad input or a missing resource. The message names the cause and, where it can, the remedy.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A file that the user named cannot be read.
class FileError : public Error {
public:
    using Error::Error;
};

namespace detail {
[[noreturn]] void throwError(fmt::string_view format, fmt::format_args arguments);
}

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<const Args &...> format, const Args &...arguments)
{
    detail::throwError(format, fmt::make_format_args(arguments...));
}

template <typename... Args>
void require(bool condition, fmt::format_string<const Args &...> format, const Args &...arguments)
{
    if (!condition) [[unlikely]]
        detail::throwError(format, fmt::make_format_args(arguments...));
}

/// Runs `action`, and puts "`context`: " before the message of an Error that it throws.
template <typename Action>
decltype(auto) withContext(std::string_view context, Action &&action)
{
    try {
        return action();
    } catch (const Error &error) {
        fail("{}: {}", context, error.what());
    }
}

} // namespace onnxinfer
