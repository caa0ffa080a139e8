// Folders of recorded cases. Each gives the recorded outputs, or is of a kind that we leave out and
// is refused by name.
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/onnx/tensor_proto.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"

#include <gtest/gtest.h>
#include <onnx/onnx_pb.h>

#include <fstream>
#include <regex>

namespace onnxinfer::test {
namespace {

namespace fs = std::filesystem;

// The beginnings of the names of cases that no reading of their operator passes together with the
// other suite's.
constexpr std::string_view kContradictedIn1Point17[] = {
    // Its indices do not count within the shape that it asks for. 1.24 corrected them.
    "test_maxunpool_export_with_output_shape",
    // Wrapped round instead of saturated. 1.24 corrected them.
    "test_qlinearmatmul_2D_int8_",
    "test_qlinearmatmul_3D_int8_",
};
constexpr std::string_view kContradictedIn1Point24[] = {
    // The same models as in 1.17, with other answers.
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
};

/// ONNX's own, except where a case has recorded its own rounding noise.
Tolerance toleranceFor(const std::string &name)
{
    if (name.starts_with("test_dft_inverse"))
        return {.relative = 1e-3, .absolute = 1e-6};
    // Rounded to float16 after every node, where we round once.
    if (name == "test_attention_4d_causal_fp16_expanded")
        return {.relative = 2e-3, .absolute = 1e-7};
    return {.relative = 1e-3, .absolute = 1e-7};
}

struct Case {
    fs::path folder;
    Tolerance tolerance;

    std::string name() const { return folder.filename(); }
    fs::path model() const { return folder / "model.onnx"; }

    /// `role` is "input" or "output".
    Tensors read(std::string_view role) const
    {
        Tensors tensors;
        const auto next = [&] {
            return folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, tensors.size());
        };
        while (exists(next()))
            tensors.push_back(
                importer::parseTensor(readFile(next(), role, kMaxTensorBytes), folder));
        return tensors;
    }
};

std::vector<fs::path> foldersIn(const fs::path &parent)
{
    std::vector<fs::path> folders;
    for (const fs::directory_entry &entry : fs::directory_iterator(parent)) {
        if (entry.is_directory())
            folders.push_back(entry.path());
    }
    std::ranges::sort(folders);
    return folders;
}

/// Words of which a refusal must have one, found without the code under test. None for a case on
/// plain numeric tensors.
void findExclusions(const onnx::GraphProto &graph, std::vector<std::string> &words)
{
    // By ONNX's codes: undefined, string, the complex ones, and all from bfloat16 on.
    const auto isPlain = [](int64_t code) { return code != 0 && code != 8 && code < 14; };
    for (const auto *values : {&graph.input(), &graph.output()}) {
        for (const onnx::ValueInfoProto &value : *values) {
            if (value.has_type() && !isPlain(value.type().tensor_type().elem_type()))
                words.push_back("'" + value.name() + "'");
        }
    }
    static const std::regex leftOut("^Sequence|(To|From)Sequence|Optional|Random|Bernoulli|"
                                    "Multinomial|ImageDecoder|TfIdf");
    for (const onnx::NodeProto &node : graph.node()) {
        if (!node.domain().empty() || std::regex_search(node.op_type(), leftOut))
            words.push_back(node.op_type());
        for (const onnx::AttributeProto &attribute : node.attribute())
            findExclusions(attribute.g(), words);
    }
}

std::vector<std::string> exclusionsOf(const Case &example)
{
    std::vector<std::string> words;
    findExclusions(ModelBuilder::from(example.model()).proto().graph(), words);
    if (example.name().starts_with("test_training_dropout"))
        words.emplace_back("training");
    return words;
}

/// On the reference kernels and on the CPU. A wrong answer is a std::logic_error.
void runCase(const Case &example, const Model &model, TensorList inputs)
{
    const Tensors expected = example.read("output");
    const auto judge = [&](std::string_view where, const Tensors &got) {
        if (const std::string how = difference(got, expected, example.tolerance); !how.empty())
            throw std::logic_error(fmt::format("on the {}, {}", where, how));
    };
    judge("reference kernels", runOnReference(model, inputs));
    judge("CPU", runOnCpu(model, inputs));
}

/// With all inputs after the first `free` made constants, as weights and shapes are in real models.
void runCaseWithConstants(const Case &example, size_t free)
{
    const Model original(example.model());
    Tensors inputs = example.read("input");
    ModelBuilder builder = ModelBuilder::from(example.model());
    for (; inputs.size() > free; inputs.pop_back())
        builder.constant(original.inputs()[inputs.size() - 1].name, inputs.back());
    runCase(example, *load(builder), inputs);
}

void runCaseAsRecorded(const Case &example)
{
    const Model model(example.model());
    runCase(example, model, example.read("input"));
}

double numberAfter(const std::string &json, const std::string &key)
{
    return std::stod(json.substr(json.find(':', json.find(key)) + 1));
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
        const Model model(folder / "model.onnx");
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

void expectPass(const Case &example, const std::function<void(const Case &)> &run)
{
    try {
        run(example);
    } catch (const std::exception &error) {
        ADD_FAILURE() << example.name() << ": " << error.what();
    }
}

TEST(RecordedCases, RunRight)
{
    REQUIRE_TEST_DATA(cases, "cases/run");
    const std::vector<fs::path> folders = foldersIn(cases);
    EXPECT_GE(folders.size(), 26u);
    for (const fs::path &folder : folders) {
        const std::string json = readFile(folder / "data.json", "tolerances", 1024);
        expectPass({folder, {numberAfter(json, "rtol"), numberAfter(json, "atol")}},
                   runCaseAsRecorded);
    }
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

struct Suite {
    const char *name;
    const char *variable;
    /// Those on plain numeric tensors.
    size_t cases;
    std::span<const std::string_view> contradicted;
};

std::ostream &operator<<(std::ostream &stream, const Suite &suite)
{
    return stream << suite.name;
}

class OnnxBackendSuite : public testing::TestWithParam<Suite> {
protected:
    void SetUp() override
    {
        const char *root = std::getenv(GetParam().variable);
        if (!root || !*root)
            GTEST_SKIP() << GetParam().variable << " is not set";
        size_t count = 0;
        for (const char *part : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
            if (!exists(fs::path(root) / part))
                continue;
            for (const fs::path &folder : foldersIn(fs::path(root) / part)) {
                const Case example{folder, toleranceFor(folder.filename())};
                const auto begins = [&](std::string_view name) {
                    return example.name().starts_with(name);
                };
                if (!exclusionsOf(example).empty()) {
                    leftOut.push_back(example);
                    continue;
                }
                ++count;
                if (std::ranges::none_of(GetParam().contradicted, begins))
                    numeric.push_back(example);
            }
        }
        ASSERT_EQ(count, GetParam().cases);
    }

    std::vector<Case> numeric;
    std::vector<Case> leftOut;
};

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

INSTANTIATE_TEST_SUITE_P(
    , OnnxBackendSuite,
    testing::Values(Suite{"1_17", "ONNXINFER_ONNX_TESTDATA", 1241, kContradictedIn1Point17},
                    Suite{"1_24", "ONNXINFER_NEWEST_ONNX_TESTDATA", 1915, kContradictedIn1Point24}),
    testing::PrintToStringParamName());

} // namespace
} // namespace onnxinfer::test
