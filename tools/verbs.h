// The verbs of the onnxinfer command. Each throws an Error to refuse.
#pragma once

#include "tools/options.h"
#include "tools/tensor_files.h"

namespace onnxinfer::tools {

/// What reports give as the kernel of a node that is lowered again in each run.
constexpr const char *kSizedInRun = "sized in the run";

struct CheckOptions {
    bool json = false;
    bool writeModelInfo = false;
};

struct ExplainOptions {
    std::filesystem::path picture;
    std::filesystem::path folder;
    bool compare = false;
};

struct PredictOptions {
    /// Files and folders.
    std::vector<std::filesystem::path> pictures;
    std::optional<std::filesystem::path> folder;
};

struct RunVerbOptions {
    std::vector<std::filesystem::path> inputs;
    std::filesystem::path folder;
    TensorFormat format = TensorFormat::Npy;
};

struct BenchOptions {
    int runs = 100;
    bool json = false;
    bool profile = false;
};

struct ExportOptions {
    std::filesystem::path folder;
};

struct QuantizeOptions {
    /// Files and folders.
    std::vector<std::filesystem::path> pictures;
    std::filesystem::path out;
    std::optional<double> floatShare;
    bool json = false;
};

struct VerifyOptions {
    /// None, a picture, or a tensor for each input.
    std::vector<std::filesystem::path> inputs;
    bool json = false;
};

void check(const ModelOptions &model, const CheckOptions &options);
void explain(const ModelOptions &model, const ExplainOptions &options);
void run(const ModelOptions &model, const RunVerbOptions &options);
void bench(ModelOptions model, const BenchOptions &options);
void exportPartitions(const ModelOptions &model, const ExportOptions &options);
void quantize(const ModelOptions &model, const QuantizeOptions &options);
/// These two return the exit status.
int predict(const ModelOptions &model, const PredictOptions &options);
int verify(const ModelOptions &model, const VerifyOptions &options);

} // namespace onnxinfer::tools
