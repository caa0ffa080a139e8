// onnxinfer predict.
#include "engine/base/file.h"
#include "engine/base/heap.h"
#include "engine/runtime/thread_pool.h"
#include "engine/settings/statement.h"
#include "engine/vision/decode/picture_decoder.h"
#include "engine/vision/results/json.h"
#include "tools/output.h"
#include "tools/picture_list.h"
#include "tools/predictor.h"
#include "tools/progress.h"
#include "tools/verbs.h"

#include <deque>
#include <future>
#include <set>

namespace onnxinfer::tools {
namespace {

using Path = std::filesystem::path;

constexpr int kSomeFailed = 3;
/// Decoding or encoding a photo takes longer than most models do. Each holds all its pixels.
constexpr size_t kMostInFlight = 4;

/// With its folder's links resolved, but not its own, which would change its name.
Path placeOf(const Path &path)
{
    std::error_code unknown;
    const Path whole = absolute(path, unknown);
    return is_directory(whole, unknown)
               ? canonical(whole, unknown)
               : weakly_canonical(whole.parent_path(), unknown) / whole.filename();
}

/// The innermost folder that holds all that the user named.
Path commonFolder(std::span<const Path> named)
{
    std::optional<Path> common;
    for (const Path &path : named) {
        std::error_code missing;
        if (!exists(path, missing))
            continue;
        const Path folder =
            is_directory(path, missing) ? placeOf(path) : placeOf(path).parent_path();
        common = common.value_or(folder);
        while (std::ranges::mismatch(*common, folder).in1 != common->end())
            common = common->parent_path();
    }
    return common.value_or(Path());
}

/// The pictures to look at, and where each is drawn.
class Album {
public:
    Album(const PredictOptions &options, const std::function<void(const std::string &)> &warn)
        : files_(listPictures(options.pictures, warn)), from_(commonFolder(options.pictures)),
          to_(options.folder)
    {
        if (!to_.empty())
            keepApartFromDrawings(options.pictures);
        require(!files_.empty(), "there is no picture in '{}'", options.pictures[0].string());
    }

    const std::vector<Path> &files() const { return files_; }

    Path drawingOf(const Path &file) const
    {
        const Path drawing = to_ / placeOf(file).lexically_relative(from_);
        const bool isWritten = namesJpeg(file) || inLowerCase(file.extension().string()) == ".png";
        return isWritten ? drawing : Path(drawing) += ".png";
    }

private:
    void keepApartFromDrawings(std::span<const Path> named)
    {
        for (const Path &path : named)
            require(!liesInside(to_, path),
                    "--out '{}' holds '{}', and drawings could replace pictures; name another "
                    "folder",
                    to_.string(), path.string());
        // Those of an earlier run.
        std::erase_if(files_,
                      [&](const Path &file) { return liesInside(to_, file.parent_path()); });

        std::error_code missing;
        std::set<Path> taken;
        for (const Path &file : files_)
            taken.insert(weakly_canonical(file, missing));
        for (const Path &file : files_) {
            const Path drawing = drawingOf(file);
            require(!exists(file, missing) ||
                        taken.insert(weakly_canonical(drawing, missing)).second,
                    "the drawing '{}' would replace another picture; rename '{}'", drawing.string(),
                    file.string());
        }
    }

    std::vector<Path> files_;
    Path from_;
    Path to_;
};

/// So that what is wrong with the model is not said of each picture in turn.
void requireUsable(Predictor &predictor, ModelOptions model, const PredictOptions &options)
{
    const PictureSetup &setup = predictor.setup();
    require(vision::decoderOf(setup.settings()) != vision::kRawDecoder,
            "decoder=raw gives no results; try onnxinfer run");
    require(setup.doubt().empty(), "{}", setup.doubt());
    const vision::InputChoice input = choosePicture(setup, model);
    if (!input.defaults.empty())
        printWarning(fmt::format("guessing {}; if the model was trained otherwise its results "
                                 "will be poor, so give these as flags or in a .modelinfo",
                                 input.defaults));

    const vision::Decoder &decoder = predictor.decoderFor(input);
    if (vision::readFraming(setup.settings()).region == vision::RegionKind::Tiles)
        decoder.stitchRules();
    if (vision::isPictureFamily(decoder.family()))
        require(!options.folder.empty(), "the model makes pictures; name their folder with --out");
    else
        require(options.folder.empty() || kCanDraw,
                "this build cannot draw results; leave out --out, or build with Pango");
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
    const Album album(options, complain);
    Stream stream(loadModel(model));
    Predictor predictor(stream);
    requireUsable(predictor, model, options);
    if (!options.folder.empty())
        createFolder(options.folder);

    const std::vector<Path> &files = album.files();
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

        if (options.folder.empty())
            continue;
        if (!prediction.made)
            draw(*picture, prediction.results);
        if (writing.size() == inFlight)
            takeFirst(writing);
        const Path drawing = album.drawingOf(files[i]);
        createFolder(drawing.parent_path());
        writing.push_back(std::async(std::launch::async, writePicture, drawing,
                                     std::move(prediction.made ? *prediction.made : *picture)));
    }
    while (!writing.empty())
        takeFirst(writing);
    return status;
}

} // namespace onnxinfer::tools
