// A small model, loaded as the element and the command load it.
#pragma once

#include "tests/engine/on_device.h"
#include "tests/gpu/gpu_harness.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {

class LoadedModel : public testing::Test {
protected:
    LoadedModel() { std::filesystem::remove_all(cacheFolder()); }

    /// The test's own; see tests/support/isolation.cpp.
    static std::filesystem::path cacheFolder()
    {
        return std::filesystem::path(std::getenv("XDG_CACHE_HOME")) / "gst-onnxinfer";
    }

    /// Fails the test unless there is exactly one.
    static std::filesystem::path onlyCachedFile(const char *kind)
    {
        std::vector<std::filesystem::path> files;
        for (const auto &entry : std::filesystem::directory_iterator(cacheFolder() / kind))
            files.push_back(entry.path());
        EXPECT_EQ(files.size(), 1u);
        return files.at(0);
    }

    /// `settings` are as in a launch line.
    ChosenDevice open(std::string_view settings)
    {
        reports.clear();
        return loadOnDevice(file, settings, [this](const Fallback::Event &event) {
            reports.push_back(event.device + ": " + event.reason);
        });
    }

    /// Runs it on input that no earlier run had, and returns the devices that it ended up on.
    std::string expectRight(Runner &runner, int64_t rows = 4)
    {
        const Tensors inputs{random.tensor({rows, 8})};
        Job &job = runner.jobFor(typesOf(inputs));
        EXPECT_EQ(difference(job.run(inputs).value_or(Tensors()),
                             runOnReference(runner.model(), inputs), {1e-5, 1e-5}),
                  "");
        return devicesOf(job.firstPlan());
    }

    std::string expectRight(std::string_view settings)
    {
        ChosenDevice model = open(settings);
        return expectRight(model.runner);
    }

    Random random{0};
    ScratchFolder folder;
    std::filesystem::path file =
        oneNode("MatMul", {floats({kFreeAxis, 8})}, {random.tensor({8, 8})})
            .save(folder.path() / "model.onnx");
    /// Of falling back, since the last open().
    std::vector<std::string> reports;
};

} // namespace onnxinfer::test
