#include "tests/engine/cases.h"

#include "engine/base/file.h"
#include "engine/onnx/tensor_proto.h"

#include <fmt/core.h>
#include <onnx/onnx_pb.h>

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

double numberAfter(const std::string &json, const std::string &key)
{
    return std::stod(json.substr(json.find(':', json.find(key)) + 1));
}

} // namespace

Tensors Case::read(std::string_view role) const
{
    Tensors tensors;
    const auto next = [&] {
        return folder / "test_data_set_0" / fmt::format("{}_{}.pb", role, tensors.size());
    };
    while (exists(next()))
        tensors.push_back(importer::parseTensor(readFile(next(), role, kMaxTensorBytes), folder));
    return tensors;
}

std::pair<std::shared_ptr<const OnnxModel>, Tensors> Case::withConstants(size_t free) const
{
    const OnnxModel original(model());
    Tensors inputs = read("input");
    ModelBuilder builder = ModelBuilder::from(model());
    for (; inputs.size() > free; inputs.pop_back())
        builder.constant(original.inputs()[inputs.size() - 1].name, inputs.back());
    return {load(builder), std::move(inputs)};
}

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

std::vector<Case> recordedCases(const fs::path &parent)
{
    std::vector<Case> cases;
    for (const fs::path &folder : foldersIn(parent)) {
        const std::string json = readFile(folder / "data.json", "tolerances", 1024);
        cases.push_back({folder, {numberAfter(json, "rtol"), numberAfter(json, "atol")}});
    }
    EXPECT_GE(cases.size(), 26u);
    return cases;
}

std::vector<std::string> exclusionsOf(const Case &example)
{
    std::vector<std::string> words;
    findExclusions(ModelBuilder::from(example.model()).proto().graph(), words);
    if (example.name().starts_with("test_training_dropout"))
        words.emplace_back("training");
    return words;
}

void expectPass(const Case &example, const std::function<void(const Case &)> &run)
{
    try {
        run(example);
    } catch (const std::exception &error) {
        ADD_FAILURE() << example.name() << ": " << error.what();
    }
}

std::ostream &operator<<(std::ostream &stream, const Suite &suite)
{
    return stream << suite.name;
}

std::vector<Suite> onnxSuites()
{
    return {{"1_17", "ONNXINFER_ONNX_TESTDATA", 1241, kContradictedIn1Point17},
            {"1_24", "ONNXINFER_NEWEST_ONNX_TESTDATA", 1915, kContradictedIn1Point24}};
}

void OnnxBackendSuite::SetUp()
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

} // namespace onnxinfer::test
