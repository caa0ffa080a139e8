#include "engine/stream/reuse/view.h"

#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"
#include "engine/stream/staging.h"

#include <cmath>

namespace onnxinfer {
namespace {

/// Beyond this share of the work, a full run is as quick.
constexpr double kMostInPart = 0.75;
/// In cells, around a watched place, and the most of the picture that one may cover. What is larger
/// is scenery.
constexpr double kHaloOfWatched = 3;
constexpr float kLargestWatched = 0.06f;
/// In pixels. A box is read at its middle, which layers this coarse tell of a change at its edge.
constexpr double kCellOfLargeObjects = 12;
constexpr float kLargeObject = 96;
/// The refresh waits so long for a frame that has changed, and has the rest to go down the picture.
constexpr std::chrono::seconds kLongestIdle{2};
constexpr std::chrono::duration<double> kRefreshPeriod = View::kOldest - kLongestIdle;

std::vector<Tensor> outputsFor(const Job &job)
{
    if (job.dependsOnData())
        return {};
    return {job.outputTypes().begin(), job.outputTypes().end()};
}

PictureInput inputOf(const PictureJob &model, const Tensor &picture, const ImageFormat &format)
{
    const std::vector<Tensor> inputs = model.inputsWith(picture);
    const auto own = std::ranges::find(inputs, picture.bytes(), &Tensor::bytes);
    return {size_t(own - inputs.begin()), format};
}

BlockMask withRows(BlockMask blocks, double from, double to)
{
    for (auto y = int(from * blocks.rows()); y < std::ceil(to * blocks.rows()); ++y) {
        for (int x = 0; x < blocks.columns(); ++x)
            blocks.mark(x, y % blocks.rows());
    }
    return blocks;
}

} // namespace

void PictureJob::run(const Tensor &picture, std::vector<Tensor> &outputs, Session *own) const
{
    const std::vector<Tensor> inputs = inputsWith(picture);
    if (!job.dependsOnData()) {
        if (!job.runInto(inputs, outputs, stop, observer, own))
            throw Interrupted();
        return;
    }
    const auto made = job.run(inputs, stop, observer, own);
    if (!made)
        throw Interrupted();
    // They may share the picture's memory.
    const std::vector<TensorType> types = typesOf(*made);
    outputs = {types.begin(), types.end()};
    copyValues(*made, outputs);
}

/// What one frame's run needs.
struct View::Step {
    const vision::Frame &frame;
    Time time;
    const PictureJob &model;
    ViewTools &tools;
};

View::View(const vision::Frame &frame, const vision::Crop &crop, TensorType picture, const Job &job,
           size_t phase)
    : crop_(crop), pictureType_(std::move(picture)), detector_(frame, crop),
      outputs_(outputsFor(job)), phase_(phase)
{
}

Keeping View::foresee(const PictureJob &model, const TensorType &picture, const ImageFormat &format)
{
    const Plan &plan = model.job.firstPlan();
    Keeping keeping = plan.foreseeKeeping(inputOf(model, Tensor(picture), format));
    const bool pays = keeping.share > 1 - kMostInPart;
    if (!pays)
        keeping = {};
    keeping.bytes += picture.byteSize();
    // A check needs the outputs twice.
    const size_t copies = pays ? 2 : 1;
    for (const TensorType &output : plan.graph().typesOf(plan.graph().outputs))
        keeping.bytes += copies * output.byteSize();
    return keeping;
}

void View::keepLayers(const PictureJob &model, vision::Judge judge)
{
    if (foresee(model, pictureType_, crop_.format).share == 0)
        return;
    const Tensor picture(pictureType_);
    layers_ = {model.job.keepingSession(inputOf(model, picture, crop_.format)), picture,
               std::move(judge), outputsFor(model.job)};
}

void View::forget()
{
    fallBehind();
    care_ = Care(phase_);
    watchlist_ = {};
    busyFrames_ = 0;
}

void View::fallBehind()
{
    hasOutputs_ = false;
}

void View::convert(const Step &step, const Tensor &picture, const BlockMask *wanted) const
{
    step.tools.converter.convert(step.frame, crop_.region, crop_.orientation, crop_.preprocessing,
                                 crop_.format, picture.bytes(), crop_.margin, wanted);
}

vision::Mapping View::mappingOf(const Step &step) const
{
    return {crop_.format.width,
            crop_.format.height,
            {},
            vision::convert::place(crop_, step.frame.pixelAspect).picture()};
}

double View::run(const vision::Frame &frame, Time time, const PictureJob &model, ViewTools &tools)
{
    const Step step{frame, time, model, tools};
    detector_.compare(frame, care_.leastChange());
    if (hasOutputs_ && layers_)
        return update(step, *layers_);
    const bool isRepeat =
        hasOutputs_ && detector_.changed().isEmpty() && time - computedAt_ < kOldest;
    return isRepeat ? 0 : runInFull(step);
}

BlockMask View::watch()
{
    const ImageFormat &format = crop_.format;
    BlockMask watched(format.width, format.height);
    for (const vision::Box &box : watchlist_.boxes()) {
        if (box.w * box.h < kLargestWatched * float(format.width) * float(format.height))
            detector_.watch(box, watched);
    }
    return watched;
}

BlockMask View::alteredObjects() const
{
    BlockMask blocks(crop_.format.width, crop_.format.height);
    for (const vision::Box &box : watchlist_.found()) {
        if (std::max(box.w, box.h) >= kLargeObject)
            detector_.markIfAltered(box, blocks);
    }
    return blocks;
}

double View::update(const Step &step, Layers &layers)
{
    const BlockMask changed = detector_.changed();
    const BlockMask watched = watch();
    const Time age = step.time - computedAt_;
    if (detector_.changed().isEmpty()) {
        if (layers.arePatched && care_.countStillFrame())
            return check(step, layers);
        if (age < (layers.areCurrent ? kLongestIdle : kOldest))
            return 0;
    }

    const BlockMask altered = alteredObjects();
    const BlockMask none(crop_.format.width, crop_.format.height);
    Change change{{{&changed, care_.halo()},
                   {&altered, 0, kCellOfLargeObjects},
                   {&none, std::max(kHaloOfWatched, care_.halo())}},
                  refreshed_,
                  refreshed_ + std::min(age / kRefreshPeriod, 1.0)};
    double share = layers.session->kept().limitTo(change);
    const bool isBusy = detector_.isWidespread() || share > kMostInPart || !care_.admit();
    busyFrames_ = isBusy ? busyFrames_ + 1 : 0;
    if (isBusy || !layers.areCurrent)
        return runInFull(step);

    if (!watched.isEmpty()) {
        change.blocks.back().mask = &watched;
        const double without = std::exchange(share, layers.session->kept().limitTo(change));
        watchlist_.charge(share - without);
    }
    return runInPart(step, layers, change, share);
}

double View::runInFull(const Step &step)
{
    // After a cut the layers are worth having. While the camera moves, shared memory is quicker.
    const bool keeps = layers_ && busyFrames_ <= 1;
    Tensor &picture = layers_ ? layers_->picture : step.tools.picture;
    if (!picture.bytes() || picture.type() != pictureType_)
        picture = Tensor(pictureType_);
    hasOutputs_ = false;
    convert(step, picture);
    if (keeps)
        layers_->session->kept().liftLimit();
    step.model.run(picture, outputs_, keeps ? layers_->session.get() : nullptr);
    if (layers_) {
        layers_->areCurrent = keeps;
        layers_->arePatched = false;
    }
    if (keeps)
        watchlist_.update(layers_->judge.glimpses(outputs_, mappingOf(step)));
    detector_.acceptAll();
    hasOutputs_ = true;
    computedAt_ = step.time;
    refreshed_ = 0;
    return 1;
}

double View::runInPart(const Step &step, Layers &layers, const Change &change, double share)
{
    const BlockMask wanted = withRows(detector_.changed(), change.refreshFrom, change.refreshTo);
    hasOutputs_ = false;
    convert(step, layers.picture, &wanted);
    {
        // Small parts of layers are costly to share out, so it takes just enough threads to be as
        // quick as a full run.
        const Team::Limit limit(
            std::max(int(std::ceil(share * Team::Limit::of(layers.session->threads()))), 1));
        step.model.run(layers.picture, outputs_, layers.session.get());
    }
    if (!detector_.changed().isEmpty()) {
        layers.arePatched = true;
        if (care_.countPartialRun())
            return share + check(step, layers);
    }
    watchlist_.update(layers.judge.glimpses(outputs_, mappingOf(step)));
    detector_.acceptChanged();
    hasOutputs_ = true;
    computedAt_ = step.time;
    refreshed_ = std::fmod(change.refreshTo, 1);
    return share;
}

double View::check(const Step &step, Layers &layers)
{
    outputs_.swap(layers.otherOutputs);
    const double share = runInFull(step);
    care_.record(layers.judge.difference(layers.otherOutputs, outputs_, mappingOf(step)));
    return share;
}

} // namespace onnxinfer
