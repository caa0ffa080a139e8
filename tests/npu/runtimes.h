// The runtimes that the tests of providers load.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace onnxinfer::test {

/// Empty if it is not set.
inline std::string variable(const char *name)
{
    const char *value = std::getenv(name);
    return value ? value : "";
}

inline std::string realRuntime()
{
    return variable("ONNXINFER_TEST_RUNTIME");
}

/// One of those that meson.build makes of stand_in.cpp.
inline std::string standIn(const std::string &name)
{
    return variable("ONNXINFER_TEST_STAND_INS") + "/lib" + name + ".so";
}

/// For the workers that start while it lives.
class SetVariable {
public:
    SetVariable(const char *name, const std::string &value) : name_(name), before_(variable(name))
    {
        setenv(name, value.c_str(), 1);
    }
    ~SetVariable()
    {
        if (before_.empty())
            unsetenv(name_);
        else
            setenv(name_, before_.c_str(), 1);
    }
    SetVariable(const SetVariable &) = delete;
    SetVariable &operator=(const SetVariable &) = delete;

private:
    const char *name_;
    std::string before_;
};

} // namespace onnxinfer::test

/// Skips the test unless scripts/test has named that library.
#define REQUIRE_LIBRARY(name)                                                                      \
    if (::onnxinfer::test::variable(name).empty())                                                 \
    GTEST_SKIP() << (name) << " is not set"
