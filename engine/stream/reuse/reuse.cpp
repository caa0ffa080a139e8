#include "engine/stream/reuse/reuse.h"

#include "engine/stream/staging.h"

#include <cstring>

namespace onnxinfer {
namespace {

constexpr int kRunsBeforeRest = 3;
/// In frames. Each that ends with no gain is followed by a longer one.
constexpr int kShortestRest = 4;
constexpr int kLongestRest = 32;
/// Other streams may have left by then.
constexpr int kFramesBetweenAskings = 256;
constexpr std::chrono::milliseconds kAssumedFramePeriod{40};

bool areCopies(const FrameTensors::Items &one, const FrameTensors::Items &other)
{
    return std::ranges::equal(one, other, [](TensorList left, TensorList right) {
        return std::ranges::equal(left, right, [](const Tensor &a, const Tensor &b) {
            return a.type() == b.type() && std::memcmp(a.bytes(), b.bytes(), a.byteSize()) == 0;
        });
    });
}

void copyItems(const FrameTensors::Items &from, FrameTensors::Items &to)
{
    to.resize(from.size());
    for (size_t i = 0; i < from.size(); ++i) {
        if (const std::vector<TensorType> types = typesOf(from[i]); types != typesOf(to[i]))
            to[i] = {types.begin(), types.end()};
        copyValues(from[i], to[i]);
    }
}

} // namespace

Reuse::Reuse(std::shared_ptr<const Model> model)
    : model_(std::move(model)), borrower_(model_->onnx().quota(), [this] { giveBack(); })
{
}

void Reuse::lock()
{
    mutex_.lock();
    holder_ = std::this_thread::get_id();
}

void Reuse::unlock()
{
    holder_ = std::thread::id();
    mutex_.unlock();
}

void Reuse::giveBack()
{
    // The holder may itself be waiting to be given memory.
    constexpr std::chrono::seconds patience{2};
    if (holder_ == std::this_thread::get_id())
        return;
    const std::unique_lock lock(mutex_, patience);
    if (!lock || (entries_.empty() && lastOutputs_.empty()))
        return;
    entries_.clear();
    tools_.picture = {};
    lastInputs_.clear();
    lastOutputs_.clear();
    keepsFrom_ = frame_ + kFramesBetweenAskings;
    noteShortage();
}

void Reuse::restart(const Settings &decoding)
{
    decoding_ = decoding;
    entries_.clear();
    tools_.picture = {};
    forget();
}

void Reuse::forget()
{
    for (Entry &entry : entries_)
        entry.view.forget();
    lastInputs_.clear();
    lastOutputs_.clear();
    runsWithoutGain_ = rest_ = restLeft_ = 0;
}

bool Reuse::takeRest(const FrameTensors &frame)
{
    if (restLeft_ == 0)
        return false;
    if (!frame.isPart())
        --restLeft_;
    return true;
}

void Reuse::countRun(const FrameTensors &frame, bool hasGained)
{
    hasFrameGained_ |= hasGained;
    if (frame.isPart())
        return;
    if (std::exchange(hasFrameGained_, false)) {
        runsWithoutGain_ = rest_ = 0;
    } else if (++runsWithoutGain_ > kRunsBeforeRest) {
        // It takes one run to catch up, another to fill the layers, and a third to gain.
        runsWithoutGain_ = 1;
        restLeft_ = rest_ = std::clamp(2 * rest_, kShortestRest, kLongestRest);
        for (Entry &entry : entries_)
            entry.view.fallBehind();
    }
}

void Reuse::noteShortage()
{
    if (!std::exchange(hasLacked_, true))
        shortage_ = fmt::format(
            "the model '{}' has too little memory left for reuse, so this stream computes whole "
            "frames; raise max-memory-mb from {}. Reuse leaves a quarter of it free, and "
            "'onnxinfer check' says what each stream takes",
            model_->file().string(), MemoryQuota::limits().memoryMb);
}

bool Reuse::ifSpared(const std::function<void()> &action)
{
    MemoryQuota::Optional optional;
    try {
        action();
        return true;
    } catch (const Error &) {
        if (!optional.wasRefused())
            throw;
        noteShortage();
        return false;
    }
}

void Reuse::advanceTo(const Scene &scene)
{
    if (const auto last = frameIdentity_.lock(); last && last == scene.identity.lock())
        return;
    frameIdentity_ = scene.identity;
    entries_.remove_if([&](const Entry &entry) { return entry.lastFrame != frame_; });
    ++frame_;
    const View::Time step = scene.time && stamp_ ? abs(*scene.time - *stamp_) : View::Time();
    now_ += step > View::Time() ? std::min<View::Time>(step, View::kOldest) : kAssumedFramePeriod;
    stamp_ = scene.time;
}

Reuse::Entry *Reuse::entryFor(const vision::Frame &frame, const Scene::Item &item,
                              const PictureJob &job)
{
    vision::Crop crop = item.crop;
    crop.offset = 0;
    const auto known =
        std::ranges::find(entries_, crop, [](const Entry &entry) { return entry.view.crop(); });
    if (known != entries_.end())
        return &*known;
    // A crop that differs from an earlier one may differ again in the next frame.
    constexpr uint64_t framesToProve = 2;
    const uint64_t asksFrom =
        item.isOfObject ? kNever
                        : std::max(keepsFrom_, entries_.empty() ? 0 : frame_ + framesToProve);
    const auto add = [&] {
        entries_.push_back(
            {View(frame, crop, item.type, job.job, borrower_.rank()), frame_, asksFrom});
    };
    return ifSpared(add) ? &entries_.back() : nullptr;
}

vision::Judge Reuse::judgeFor(const View &view, const Job &job) const
{
    const auto pictures = model_->pictures();
    const ImageFormat &format = view.crop().format;
    return {{model_->name(), format.width, format.height,
             withTypes(model_->onnx().outputs(), job.outputTypes()),
             pictures ? pictures->description().profile : model_->profile()},
            decoding_.over(model_->settings())};
}

void Reuse::offerMemory(Entry &entry, const PictureJob &job)
{
    // A device that fails leaves the plan to the CPU, which can keep it.
    if (frame_ < entry.asksFrom || job.job.firstPlan().usesDevice())
        return;
    vision::Judge judge = judgeFor(entry.view, job.job);
    const bool isSettled = ifSpared([&] { entry.view.keepLayers(job, std::move(judge)); });
    entry.asksFrom = isSettled ? kNever : frame_ + kFramesBetweenAskings;
}

std::optional<double> Reuse::run(const Scene &scene, FrameTensors &frame, const JobFor &jobFor)
{
    advanceTo(scene);
    FrameTensors::Items outputs;
    double share = 0;
    bool hasGained = false;
    for (const Scene::Item &item : scene.items) {
        const PictureJob job = jobFor(item.type);
        Entry *const entry = entryFor(scene.frame, item, job);
        if (!entry) {
            countRun(frame, false);
            return std::nullopt;
        }
        entry->lastFrame = frame_;
        offerMemory(*entry, job);
        const double own = entry->view.run(scene.frame, now_, job, tools_);
        outputs.push_back(entry->view.outputs());
        share += own / double(scene.items.size());
        // A check takes more than a full run, but comes only where there is a gain.
        hasGained |= own != 1;
    }
    deliver(outputs, frame);
    countRun(frame, hasGained);
    return share;
}

double Reuse::runUnlessCopy(const FrameTensors::Items &inputs, FrameTensors &frame,
                            const std::function<FrameTensors::Items()> &runPlainly)
{
    FrameTensors::Items given = inputs;
    for (std::vector<Tensor> &item : given)
        std::ranges::transform(item, item.begin(), &Tensor::onHost);
    const bool isRepeated = areCopies(given, lastInputs_);
    countRun(frame, isRepeated);
    if (isRepeated) {
        deliver(lastOutputs_, frame);
        return 0;
    }
    FrameTensors::Items copies = std::exchange(lastInputs_, {});
    const FrameTensors::Items outputs = runPlainly();
    ifSpared([&] {
        copyItems(outputs, lastOutputs_);
        copyItems(given, copies);
        lastInputs_ = std::move(copies);
    });
    return 1;
}

} // namespace onnxinfer
