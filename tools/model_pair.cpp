#include "tools/model_pair.h"

#include "engine/vision/decode/picture_decoder.h"

#include <chrono>

namespace onnxinfer::tools {
namespace {

struct Seen {
    std::vector<Tensor> outputs;
    vision::Results results;
    float threshold = 0;
};

Seen lookAt(const Picture &picture, const PictureSetup &setup,
            const std::optional<vision::InputChoice> &chosen)
{
    const vision::InputChoice input = chosen ? *chosen : setup.inputFor(picture);
    const auto [tensor, mapping] = convertWhole(picture.frame(), input);
    const auto decoder = findDecoder(setup, input);
    Seen seen{setup.run(tensor)};
    if (decoder && decoder->family() != vision::kRawDecoder &&
        !vision::isPictureFamily(decoder->family())) {
        seen.results.inferred = true;
        decoder->decode(seen.outputs, mapping, std::nullopt, seen.results);
        seen.threshold =
            float(setup.settings().over(decoder->defaults()).number("threshold").value_or(0));
    }
    return seen;
}

} // namespace

std::unique_ptr<vision::Decoder> findDecoder(const PictureSetup &setup,
                                             const vision::InputChoice &input)
{
    const vision::DecodeSettings decoding = vision::readDecodeSettings(setup.settings());
    if (!decoding.customDecoder.empty())
        return nullptr;
    const vision::ModelDescription model = setup.describe(input);
    try {
        return std::make_unique<vision::Decoder>(model, decoding);
    } catch (const Error &) {
        if (setup.settings().has("decoder") || !decoding.labels.empty())
            throw;
        return nullptr;
    }
}

void compareOn(const Picture &picture, const PictureSetup &before, const PictureSetup &after,
               Agreement &agreement, const std::optional<vision::InputChoice> &input)
{
    const Seen first = lookAt(picture, before, input);
    const Seen second = lookAt(picture, after, input);
    // Numbers are results that mean no more to us than the outputs do.
    if (first.results.inferred && first.results.findings.values.empty())
        agreement.add(first.results, second.results, picture.width, picture.height,
                      first.threshold);
    else
        agreement.add(first.outputs, second.outputs);
}

std::array<double, 2> timeInTurn(const std::function<void()> &before,
                                 const std::function<void()> &after)
{
    using Clock = std::chrono::steady_clock;
    constexpr int fewestRounds = 3;
    constexpr int mostRounds = 41;
    const auto end = Clock::now() + std::chrono::seconds(2);

    const auto time = [](const std::function<void()> &run) {
        // The other has had the caches.
        run();
        const auto start = Clock::now();
        run();
        return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    };
    std::array shortest{time(before), time(after)};
    for (int round = 1; round < fewestRounds || (round < mostRounds && Clock::now() < end); ++round)
        shortest = {std::min(shortest[0], time(before)), std::min(shortest[1], time(after))};
    return shortest;
}

std::array<double, 2> timeOn(const Picture &picture, const PictureSetup &before,
                             const PictureSetup &after)
{
    const Tensor tensor = convertWhole(picture.frame(), before.inputFor(picture)).first;
    return timeInTurn([&] { before.run(tensor); }, [&] { after.run(tensor); });
}

} // namespace onnxinfer::tools
