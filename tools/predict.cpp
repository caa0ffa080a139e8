// onnxinfer predict.
#include "engine/base/heap.h"
#include "engine/runtime/thread_pool.h"
#include "engine/vision/decode/picture_decoder.h"
#include "engine/vision/results/json.h"
#include "tools/drawings.h"
#include "tools/output.h"
#include "tools/picture_list.h"
#include "tools/predictor.h"
#include "tools/progress.h"
#include "tools/verbs.h"

#include <deque>
#include <future>

namespace onnxinfer::tools {
namespace {

using Path = std::filesystem::path;

constexpr int kSomeFailed = 3;
/// Decoding or encoding a photo takes longer than most models do. Each holds all its pixels.
constexpr size_t kMostInFlight = 4;

/// Also refuses what is wrong with the model, so that it is not said of each picture in turn.
const vision::Decoder &usableDecoder(Predictor &predictor, ModelOptions model)
{
    const PictureSetup &setup = predictor.setup();
    require(vision::decoderOf(setup.settings()) != vision::kRawDecoder,
            "decoder=raw gives no results; try onnxinfer run");
    require(setup.doubt().empty(), "{}\nHere each is a flag, written as --name=value.",
            setup.doubt());
    const vision::InputChoice input = choosePicture(setup, model);
    if (!input.defaults.empty())
        printWarning(fmt::format("guessing {}; if the model was trained otherwise its results "
                                 "will be poor, so give these as flags or in a .modelinfo",
                                 input.defaults));

    const vision::Decoder &decoder = predictor.decoderFor(input);
    if (vision::readFraming(setup.settings()).region == vision::RegionKind::Tiles)
        decoder.stitchRules();
    return decoder;
}

std::optional<Drawings> drawingsFor(const vision::Decoder &decoder, const PredictOptions &options)
{
    const bool makesPictures = vision::isPictureFamily(decoder.family());
    if (!options.folder) {
        require(!makesPictures, "the model makes pictures; name their folder with --out");
        return std::nullopt;
    }
    require(makesPictures || kCanDraw,
            "this build cannot draw results; leave out --out, or build with Pango");
    return Drawings(*options.folder, options.pictures, makesPictures);
}

void printLine(const std::string &line)
{
    fmt::print("{}\n", line);
    require(std::fflush(stdout) == 0, "cannot write to standard output");
}

template <typename Value>
Value takeFirst(std::deque<std::future<Value>> &futures)
{
    std::future<Value> first = std::move(futures.front());
    futures.pop_front();
    return first.get();
}

} // namespace

int predict(const ModelOptions &model, const PredictOptions &options)
{
    tuneHeap();
    Progress progress;
    int status = 0;
    const auto complain = [&](const std::string &problem) {
        progress.clear();
        printWarning(problem);
        status = kSomeFailed;
    };
    std::vector<Path> files = listPictures(options.pictures, complain);
    require(!files.empty(), "there is no picture in '{}'", options.pictures[0].string());
    Stream stream(loadModel(model));
    Predictor predictor(stream);
    const auto drawings = drawingsFor(usableDecoder(predictor, model), options);
    if (drawings)
        drawings->prepareFor(files);

    const size_t inFlight = std::min<size_t>(stream.backend().pool->size(), kMostInFlight);
    std::deque<std::future<Picture>> reading;
    std::deque<std::future<void>> writing;
    for (size_t i = 0; i < files.size(); ++i) {
        while (reading.size() < inFlight && i + reading.size() < files.size())
            reading.push_back(
                std::async(std::launch::async, readPicture, files[i + reading.size()]));
        if (files.size() > 1)
            progress.show(fmt::format("{} pictures", files.size()),
                          double(i) / double(files.size()));

        const std::string &name = files[i].native();
        std::optional<Picture> picture;
        Prediction prediction;
        try {
            picture = takeFirst(reading);
            prediction = predictor.predict(predictor.sightOf(*picture));
        } catch (const Error &error) {
            complain(picture ? fmt::format("'{}': {}", name, error.what()) : error.what());
            printLine(Json{{"file", name}, {"frame", i}, {"error", error.what()}}.dump(
                -1, ' ', false, Json::error_handler_t::replace));
            continue;
        }
        progress.clearFor(stdout);
        printLine(toJson({.number = i, .width = picture->width, .height = picture->height},
                         prediction.results, {.file = name}));

        if (!drawings)
            continue;
        if (!prediction.made)
            draw(*picture, prediction.results);
        if (writing.size() == inFlight)
            takeFirst(writing);
        writing.push_back(std::async(std::launch::async, &Drawings::write, &*drawings, files[i],
                                     std::move(prediction.made ? *prediction.made : *picture)));
    }
    while (!writing.empty())
        takeFirst(writing);
    return status;
}

} // namespace onnxinfer::tools
