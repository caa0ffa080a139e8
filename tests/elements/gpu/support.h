// Models that are worth a GPU's while, and what the elements tell about it.
#pragma once

#include "tests/elements/inference/pipeline.h"
#include "tests/vulkan/support.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {

inline const std::string kOnGpu = "application/x-tensors(memory:VulkanTensor)";
inline const std::string kInSystemMemory = "application/x-tensors";

class GpuModels : public Models {
public:
    /// As colours(), behind a convolution that changes nothing.
    std::string convolvedColours(int64_t side = 16, const std::string &name = "colours") const;
    /// Gives back its picture of 16x16 pixels through such a convolution.
    std::string convolvedEcho() const;
    /// As colours(), in float64, which no GPU is given.
    std::string preciseColours() const;
    /// A YOLOv8 of oriented boxes, which finds one in the middle of any picture.
    std::string turnedBox() const;

private:
    test::ScratchFolder folder_;
};

/// "convert" and "infer", with `between` them, and the decoder.
std::string gpuStage(const std::string &model, const std::string &properties = "",
                     const std::string &between = "");

/// The first frame's input is downloaded too, for the CPU to check its results.
constexpr uint64_t kFirstCheck = 1;

struct Stats {
    std::string device;
    uint64_t fallbacks = 0;
    uint64_t uploads = 0;
    uint64_t downloads = 0;

    bool operator==(const Stats &) const = default;
};
void PrintTo(const Stats &stats, std::ostream *out);

Stats statsOf(const Pipeline &pipeline, const char *element = "infer");

/// Notes the memory feature of all caps that leave an element.
class MemoryLog {
public:
    explicit MemoryLog(const Pipeline &pipeline, const char *element = "convert");
    /// Once the pipeline has ended.
    const std::vector<std::string> &features() const { return *features_; }

private:
    std::shared_ptr<std::vector<std::string>> features_;
};

/// Red, green and blue in turn, ten a second, with the caps rgbCaps(32, 24).
void pushColours(const Pipeline &pipeline, int first, int end);
/// Whether the lines are those of such frames from 0 on, each with its own colour.
::testing::AssertionResult areColours(const Json &lines, int count);

inline const std::string kColourSource =
    "appsrc name=in format=time caps=\"video/x-raw,format=RGB,width=32,height=24,framerate=10/1\"";

/// From that source, through gpuStage(), to JSON.
inline std::string colourLine(const std::string &model, const std::string &properties = "",
                              const std::string &between = "")
{
    return kColourSource + gpuStage(model, properties, between) + kJsonSink;
}

} // namespace onnxinfer::gst
