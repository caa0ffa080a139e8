// Folders of recorded cases. Each gives the recorded outputs, or is of a kind that we leave out and
// is refused by name.
#include "engine/base/error.h"
#include "tests/engine/cases.h"
#include "tests/support/files.h"

#include <fstream>

namespace onnxinfer::test {
namespace {

namespace fs = std::filesystem;

/// On the reference kernels and on the CPU. A wrong answer is a std::logic_error.
void runCase(const Case &example, const OnnxModel &model, TensorList inputs)
{
    const Tensors expected = example.read("output");
    const auto judge = [&](std::string_view where, const Tensors &got) {
        if (const std::string how = difference(got, expected, example.tolerance); !how.empty())
            throw std::logic_error(fmt::format("on the {}, {}", where, how));
    };
    judge("reference kernels", runOnReference(model, inputs));
    judge("CPU", runOnCpu(model, inputs));
}

void runCaseWithConstants(const Case &example, size_t free)
{
    const auto [model, inputs] = example.withConstants(free);
    runCase(example, *model, inputs);
}

void runCaseAsRecorded(const Case &example)
{
    const OnnxModel model(example.model());
    runCase(example, model, example.read("input"));
}

std::string lowered(std::string text)
{
    for (char &c : text)
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

/// The message, without the folder's name, which would give the cause away.
std::string refusalOf(const fs::path &folder)
{
    try {
        const OnnxModel model(folder / "model.onnx");
        const std::vector<TensorType> types = typesOf(model.inputs());
        runOnCpu(model, Tensors(types.begin(), types.end()));
    } catch (const Error &error) {
        std::string message = error.what();
        for (size_t at = 0; (at = message.find(folder.string())) != std::string::npos;)
            message.erase(at, folder.string().size());
        return message;
    }
    return {};
}

TEST(RecordedCases, RunRight)
{
    REQUIRE_TEST_DATA(cases, "cases/run");
    for (const Case &example : recordedCases(cases))
        expectPass(example, runCaseAsRecorded);
}

TEST(RecordedCases, BrokenFilesAreRefusedWithTheCause)
{
    REQUIRE_TEST_DATA(cases, "cases/refuse");
    const std::vector<fs::path> folders = foldersIn(cases);
    EXPECT_GE(folders.size(), 20u);
    for (const fs::path &folder : folders) {
        const std::string message = refusalOf(folder);
        EXPECT_NE(message, "") << folder;
        std::ifstream expected(folder / "expect.txt");
        for (std::string words; std::getline(expected, words);)
            EXPECT_NE(lowered(message).find(lowered(words)), std::string::npos)
                << folder.filename() << " should say '" << words << "': " << message;
    }
}

TEST_P(OnnxBackendSuite, AsRecorded)
{
    for (const Case &example : numeric)
        expectPass(example, runCaseAsRecorded);
}

TEST_P(OnnxBackendSuite, WithWeightsAndShapesConstant)
{
    for (const Case &example : numeric)
        expectPass(example, [](const Case &folded) { runCaseWithConstants(folded, 1); });
}

TEST_P(OnnxBackendSuite, FoldedWhole)
{
    for (const Case &example : numeric)
        expectPass(example, [](const Case &folded) { runCaseWithConstants(folded, 0); });
}

TEST_P(OnnxBackendSuite, WhatIsLeftOutIsRefusedByNameOrRunsRight)
{
    for (const Case &example : leftOut) {
        try {
            runCaseAsRecorded(example);
        } catch (const Error &error) {
            const std::string message = error.what();
            const auto isNamed = [&](const std::string &word) {
                return message.find(word, message.find("model.onnx")) != std::string::npos;
            };
            EXPECT_TRUE(std::ranges::any_of(exclusionsOf(example), isNamed)) << message;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, OnnxBackendSuite, testing::ValuesIn(onnxSuites()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace onnxinfer::test
