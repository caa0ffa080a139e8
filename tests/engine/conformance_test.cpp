// Folders of recorded cases. Each gives the recorded outputs or is refused, and none is wrong.
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/onnx/tensor_proto.h"
#include "tests/engine/harness.h"
#include "tests/support/files.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace onnxinfer::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnknownOperator = "the operator ";
constexpr std::string_view kShapeFromData = "decides a shape but depends on the data";

/// Every reason for which a valid model may be refused, in the words of the message.
constexpr std::string_view kReasons[] = {
    kUnknownOperator,
    kShapeFromData,
    "sequences, maps and optionals are not supported",
    "its element type is string",
    "its element type is bfloat16",
    "its element type is float8",
    "its element type is int4",
    "its element type is uint4",
    "it is in training mode",
    "is an optional output of",
    "its setting antialias=1",
    "its setting exclude_outside=1",
    "its keep_aspect_ratio_policy",
    "'tf_crop_and_resize' is not supported",
};

/// The beginnings of the names of cases that ONNX 1.17 recorded wrongly. Later ONNX and ONNX
/// Runtime agree with us.
constexpr std::string_view kRecordedWrongly[] = {
    // With the overhang of ceil_mode counted as padding.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    // Wrapped round instead of saturated.
    "test_qlinearmatmul_2D_int8_",
    "test_qlinearmatmul_3D_int8_",
};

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

/// Counts the cases that pass, and those refused for each reason.
class Tally {
public:
    /// Whether `action` ran to its end.
    bool attempt(const Case &example, const std::function<void()> &action)
    {
        try {
            action();
            ++passed_;
            return true;
        } catch (const Error &error) {
            const auto *reason = std::ranges::find_if(kReasons, [&](std::string_view words) {
                return std::string_view(error.what()).find(words) != std::string_view::npos;
            });
            if (reason == std::end(kReasons))
                ADD_FAILURE() << example.name() << " is refused: " << error.what();
            else
                ++refused_[*reason];
        } catch (const std::exception &error) {
            ADD_FAILURE() << example.name() << " goes wrong: " << error.what();
        }
        return false;
    }

    int passed() const { return passed_; }

    void print(std::string_view title) const
    {
        fmt::print("{}: {} pass\n", title, passed_);
        for (const auto &[reason, count] : refused_)
            fmt::print("{:6} refused with \"{}\"\n", count, reason);
    }

private:
    int passed_ = 0;
    std::map<std::string_view, int> refused_;
};

/// On the reference kernels and on the CPU. A wrong answer is a std::logic_error.
void runCase(const Case &example, const Model &model, TensorList inputs)
{
    const Graph plain = model.toGraph(typesOf(inputs), Layout::Model);
    const Tensors expected = example.read("output");
    const auto judge = [&](std::string_view where, const Tensors &got) {
        if (const std::string how = difference(got, expected, example.tolerance); !how.empty())
            throw std::logic_error(fmt::format("on the {}, {}", where, how));
    };
    judge("reference kernels", evaluate(plain, inputs));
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

TEST(RecordedCases, RunRightOrAreRefusedForAListedReason)
{
    REQUIRE_TEST_DATA(cases, "cases/run");
    Tally tally;
    for (const fs::path &folder : foldersIn(cases)) {
        const std::string json = readFile(folder / "data.json", "tolerances", 1024);
        const Case example{folder, {numberAfter(json, "rtol"), numberAfter(json, "atol")}};
        tally.attempt(example, [&] { runCaseAsRecorded(example); });
    }
    tally.print("cases/run");
    EXPECT_GE(tally.passed(), 25);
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

class OnnxBackendSuite : public testing::Test {
protected:
    void SetUp() override
    {
        const char *root = std::getenv("ONNXINFER_ONNX_TESTDATA");
        if (!root || !*root)
            GTEST_SKIP() << "ONNXINFER_ONNX_TESTDATA is not set";
        for (const char *part : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
            for (const fs::path &folder : foldersIn(fs::path(root) / part)) {
                const auto begins = [&](std::string_view name) {
                    return folder.filename().string().starts_with(name);
                };
                if (std::ranges::none_of(kRecordedWrongly, begins))
                    cases_.push_back({folder, {.relative = 1e-3, .absolute = 1e-5}});
            }
        }
    }

    int countPasses(std::string_view title, const std::function<void(const Case &)> &run) const
    {
        Tally tally;
        for (const Case &example : cases_)
            tally.attempt(example, [&] { run(example); });
        tally.print(fmt::format("{} cases {}", cases_.size(), title));
        return tally.passed();
    }

private:
    std::vector<Case> cases_;
};

TEST_F(OnnxBackendSuite, AsRecorded)
{
    EXPECT_GE(countPasses("as recorded", runCaseAsRecorded), 603);
}

TEST_F(OnnxBackendSuite, WithWeightsAndShapesConstant)
{
    const auto run = [](const Case &example) { runCaseWithConstants(example, 1); };
    EXPECT_GE(countPasses("with one input", run), 782);
}

TEST_F(OnnxBackendSuite, FoldedWhole)
{
    const auto run = [](const Case &example) { runCaseWithConstants(example, 0); };
    EXPECT_GE(countPasses("with no input", run), 793);
}

} // namespace
} // namespace onnxinfer::test
