// No decoding: the application reads the outputs.
#include "engine/vision/decoders/families.h"

namespace onnxinfer::vision {
namespace {

class RawHead : public Head {
public:
    explicit RawHead(ModelDescription model) : model_(std::move(model)) {}

    Evidence evidence() const override { return Evidence::OnlyIfNamed; }
    int classCount() const override { return 0; }

    /// A model wants the same pictures whoever reads its outputs.
    std::string inputSettings() const override
    {
        const Settings settings = familyInputSettings(model_, "auto");
        std::string pairs;
        for (const auto &[name, entry] : settings.entries())
            pairs += (pairs.empty() ? "" : " ") + entry.name + "=" + entry.text;
        return pairs;
    }

private:
    ModelDescription model_;
};

std::unique_ptr<Head> matchRaw(const ModelDescription &model)
{
    return std::make_unique<RawHead>(model);
}

std::string expectRaw(const ModelDescription & /*model*/)
{
    return "any outputs";
}

} // namespace

extern constexpr Family kRaw = {
    .name = "raw",
    .description = "Attach the outputs to the frame, for the application to decode",
    .match = matchRaw,
    .expectation = expectRaw,
    .task = Task::Classify,
    .readsBytes = true,
};

} // namespace onnxinfer::vision
