// Files for tests: scratch folders, and the optional corpus of real models.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace onnxinfer::test {

/// A fresh folder that is removed with this object.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder &) = delete;
    ScratchFolder &operator=(const ScratchFolder &) = delete;

    const std::filesystem::path &path() const { return path_; }
    std::filesystem::path write(std::string_view name, std::string_view contents) const;

private:
    std::filesystem::path path_;
};

/// `relative` inside the folder that ONNXINFER_TEST_DATA names, if it is set.
std::optional<std::filesystem::path> testData(std::string_view relative);

/// Why a test cannot have `relative` in the test data and the `files` in that, or "" if it can.
std::string lackOfTestData(std::string_view relative,
                           std::initializer_list<std::string_view> files);

} // namespace onnxinfer::test

/// Declares `name` as a path in the test data, or skips the test if that is missing, or any of the
/// files in it that follow.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration.
#define REQUIRE_TEST_DATA(name, relative, ...)                                                     \
    if (const auto lack = ::onnxinfer::test::lackOfTestData(relative, {__VA_ARGS__});              \
        !lack.empty())                                                                             \
        GTEST_SKIP() << lack;                                                                      \
    const auto name = ::onnxinfer::test::testData(relative).value_or("")
// NOLINTEND(bugprone-macro-parentheses)
