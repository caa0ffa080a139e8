// Folders that each hold a model, with recorded inputs and outputs.
#pragma once

#include "tests/engine/harness.h"

#include <gtest/gtest.h>

namespace onnxinfer::test {

struct Case {
    std::filesystem::path folder;
    Tolerance tolerance;

    std::string name() const { return folder.filename(); }
    std::filesystem::path model() const { return folder / "model.onnx"; }
    /// `role` is "input" or "output".
    Tensors read(std::string_view role) const;
    /// The model and its inputs, with all after the first `free` made constants, as weights and
    /// shapes are in real models.
    std::pair<std::shared_ptr<const OnnxModel>, Tensors> withConstants(size_t free) const;
};

std::vector<std::filesystem::path> foldersIn(const std::filesystem::path &parent);
/// Those of the test data, each of which states its tolerance.
std::vector<Case> recordedCases(const std::filesystem::path &parent);
/// Words of which a refusal must have one, found without the code under test. None for a case on
/// plain numeric tensors.
std::vector<std::string> exclusionsOf(const Case &example);
/// Fails the test, naming the case, if `run` throws.
void expectPass(const Case &example, const std::function<void(const Case &)> &run);

/// The backend suite of one release of ONNX.
struct Suite {
    const char *name;
    const char *variable;
    /// Those on plain numeric tensors.
    size_t cases;
    std::span<const std::string_view> contradicted;
};

std::ostream &operator<<(std::ostream &stream, const Suite &suite);
std::vector<Suite> onnxSuites();

/// Skips the test if the suite is not at hand.
class OnnxBackendSuite : public testing::TestWithParam<Suite> {
protected:
    void SetUp() override;

    std::vector<Case> numeric;
    std::vector<Case> leftOut;
};

} // namespace onnxinfer::test
