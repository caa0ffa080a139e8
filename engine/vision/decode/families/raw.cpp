// No decoding: the application reads the outputs.
#include "engine/base/error.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/families.h"

namespace onnxinfer::vision {
namespace {

class RawHead : public Head {
public:
    explicit RawHead(const ModelDescription &model) : model_(model)
    {
        const auto untried = withSettings(model.profile, {});
        untried->trial = nullptr;
        model_.profile = untried;
    }

    Evidence evidence() const override { return Evidence::OnlyIfNamed; }
    int classCount() const override { return 0; }

    /// A model wants its family's colours and fit whoever reads its outputs. Whatever else would
    /// take a trial or change the tensors' shapes is left to the application.
    std::string inputSettings() const override
    {
        const auto match = ownFamily();
        if (!match)
            return {};
        const Settings usual(match->head->inputSettings(), match->family.name);
        if (match->family.task == Task::Classify && !statesNormalisation(usual))
            return {};
        constexpr std::string_view kept[] = {"color-order", "scale",     "mean",  "std",
                                             "fit",         "pad-value", "height"};
        std::string pairs;
        for (const auto &[name, entry] : usual.entries()) {
            if (std::ranges::count(kept, name) > 0)
                pairs += fmt::format("{}={} ", name, entry.text);
        }
        return pairs;
    }

    bool isSureOfColours() const override
    {
        const auto match = ownFamily();
        return match && match->head->isSureOfColours();
    }

private:
    std::optional<FamilyMatch> ownFamily() const
    {
        try {
            return chooseFamily(model_, "auto");
        } catch (const Error &) {
            return std::nullopt;
        }
    }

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
    .suitsSound = true,
};

} // namespace onnxinfer::vision
