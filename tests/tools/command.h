// Running the onnxinfer command in a scratch folder.
#pragma once

#include "engine/base/file.h"
#include "tests/support/files.h"
#include "tests/support/model_builder.h"
#include "tests/support/refusal.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <sys/wait.h>

namespace onnxinfer::test {

using Json = nlohmann::json;
struct Outcome {
    int status;
    std::string output;
    std::string errors;
};

template <typename T>
std::string bytesOf(const std::vector<T> &values)
{
    return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

class Command : public testing::Test {
protected:
    void SetUp() override
    {
        ASSERT_TRUE(std::getenv("ONNXINFER_COMMAND")) << "ONNXINFER_COMMAND must name the program";
        // y = max(x + [1,2,3], 0), for any number of rows.
        ModelBuilder()
            .input("x", {DataType::Float32, {kFreeAxis, 3}})
            .constant("k", Tensor::of<float>({3}, {1, 2, 3}))
            .node("Identity", {"k"}, {"shift"})
            .node("Add", {"x", "shift"}, {"sum"})
            .node("Relu", {"sum"}, {"y"})
            .output("y", {DataType::Float32, {kFreeAxis, 3}})
            .save(folder.path() / "shift.onnx");
    }

    /// `arguments` are for the shell, in the scratch folder.
    Outcome onnxinfer(const std::string &arguments) const
    {
        const std::string line = "cd '" + folder.path().string() +
                                 "' && exec \"$ONNXINFER_COMMAND\" >stdout 2>stderr " + arguments;
        // NOLINTNEXTLINE(bugprone-command-processor): as a user's shell would run it.
        const int status = std::system(line.c_str());
        return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr")};
    }

    /// The standard output of a run that must succeed without a warning.
    std::string succeed(const std::string &arguments) const
    {
        const Outcome outcome = onnxinfer(arguments);
        EXPECT_EQ(outcome.status, 0) << arguments;
        EXPECT_EQ(outcome.errors, "") << arguments;
        return outcome.output;
    }

    void expectFailure(int status, const std::string &arguments, Words words) const
    {
        const Outcome outcome = onnxinfer(arguments);
        EXPECT_EQ(outcome.status, status) << arguments;
        EXPECT_EQ(outcome.output, "") << arguments;
        expectWords(outcome.errors, words);
    }

    std::string read(const std::string &name) const
    {
        return readFile(folder.path() / name, "result", 1 << 20);
    }

    /// A 5 x 5 convolution of a picture of any size.
    void savePictureModel(const std::string &name) const
    {
        ModelBuilder()
            .input("images", {DataType::Float32, {1, 3, kFreeAxis, kFreeAxis}})
            .constant("w", Tensor({DataType::Float32, {2, 3, 5, 5}}))
            .node("Conv", {"images", "w"}, {"map"})
            .output("map")
            .save(folder.path() / name);
    }

    ScratchFolder folder;
    const std::string rows = bytesOf<float>({1, -5, 0.5f, -1, 2, 10});
    const std::string shiftedRows = bytesOf<float>({2, 0, 3.5f, 0, 4, 13});
};

} // namespace onnxinfer::test
