#include "engine/stream/model.h"

#include "engine/audio/recipe.h"
#include "engine/base/error.h"
#include "engine/onnx/source.h"
#include "engine/runtime/thread_pool.h"
#include "engine/settings/modelinfo.h"
#include "engine/settings/published/published.h"
#include "engine/stream/precision_choice.h"
#include "engine/stream/registry.h"

#include <fmt/format.h>

#include <sys/stat.h>

namespace onnxinfer {

/// What a device has had to say, kept for each of its users to hear.
class Model::Notices {
public:
    using Notice = std::function<void(const LoadListeners &)>;

    void addFallback(const Fallback::Event &event)
    {
        const std::scoped_lock lock(mutex_);
        hasFallenBack_ = true;
        all_.emplace_back([device = event.device, reason = event.reason, isFinal = event.isFinal,
                           isFirst = event.isFirst](const LoadListeners &listeners) {
            if (listeners.onFallback)
                listeners.onFallback({device, reason, isFinal, isFirst});
        });
    }

    void addWarning(const std::string &text)
    {
        const std::scoped_lock lock(mutex_);
        if (warnings_.insert(text).second)
            all_.emplace_back([text](const LoadListeners &listeners) {
                if (listeners.onWarning)
                    listeners.onWarning(text);
            });
    }

    /// Those after the first `heard`, which it then raises.
    std::vector<Notice> take(std::atomic<size_t> &heard) const
    {
        const std::scoped_lock lock(mutex_);
        return {all_.begin() + ptrdiff_t(heard.exchange(all_.size())), all_.end()};
    }

    bool hasFallenBack() const
    {
        const std::scoped_lock lock(mutex_);
        return hasFallenBack_;
    }

private:
    mutable std::mutex mutex_; // Guards what follows.
    std::vector<Notice> all_;
    std::set<std::string> warnings_;
    bool hasFallenBack_ = false;
};

namespace {

std::string keyOf(const Settings &settings, Setting::Separates level)
{
    std::string key;
    for (const Setting &setting : kSettings) {
        if (setting.separates == level)
            key += fmt::format(" {:?}", settings.spelling(setting));
    }
    return key;
}

/// The folder counts because external weights lie there, and the name because results carry it.
std::string fileKey(const ModelRequest &request)
{
    std::error_code unreadable; // Loading will say why.
    const auto folder = canonical(absolute(request.file, unreadable).parent_path(), unreadable);
    struct stat status = {};
    stat(request.file.c_str(), &status);
    const std::string key =
        fmt::format("{}\n{} {} {} {}.{} {}", (folder / request.file.filename()).string(),
                    status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                    status.st_ctim.tv_nsec, int(request.dynamicQuantisation()));
    return key + keyOf(request.settings, Setting::Separates::Files);
}

std::string deviceKey(const OnnxModel &model, const ModelRequest &request)
{
    std::string key = fmt::format("{} {}{}", fmt::ptr(&model), fmt::ptr(request.providers),
                                  keyOf(request.settings, Setting::Separates::Plans));
    if (request.device.device != Device::Cpu)
        key += keyOf(request.settings, Setting::Separates::Devices);
    // A vendor's runtime has threads of its own.
    if (request.usesVendorRuntime())
        key += fmt::format(" {} {}", request.device.threads, int(request.device.use));
    return key;
}

bool hasCurrentWeights(const OnnxModel &model)
{
    return std::ranges::all_of(model.source().weightFiles,
                               [](const auto &entry) { return entry.second.isCurrent(); });
}

std::shared_ptr<const OnnxModel> readOnce(const ModelRequest &request, const OnnxModel *outdated)
{
    static Registry<const OnnxModel> models;
    return models.get(
        fileKey(request),
        [&](const OnnxModel &model) { return &model != outdated && hasCurrentWeights(model); },
        [&] {
            return std::make_shared<const OnnxModel>(request.file, request.limits,
                                                     request.dynamicQuantisation());
        });
}

ModelRequest forUse(ModelRequest request, DeviceUse use)
{
    request.device.use = use;
    return request;
}

std::shared_ptr<Turns> turnsFor(const Runner &runner)
{
    // One frame runs on a device while another is fetched or given.
    const int fewest = runner.accelerator()->device() == "cpu" ? 1 : 2;
    return std::make_shared<Turns>(std::max(ThreadPool::shared()->size(), fewest));
}

} // namespace

/// A model on the device that a request came to.
struct Model::OnDevice {
    std::unique_ptr<Runner> runner;
    std::shared_ptr<Turns> turns;
    std::string deviceReason;
    std::string precisionOutcome;
    std::shared_ptr<Notices> notices = std::make_shared<Notices>();
    /// Whose runner and turns these are, if a request for a device has come to the CPU.
    std::shared_ptr<OnDevice> onCpu;

    InterruptibleMutex trying; // Guards these two.
    bool hasTriedBatches = false;
    std::optional<std::string> batchObjection;
};

std::shared_ptr<Model::OnDevice> Model::place(const std::shared_ptr<const OnnxModel> &model,
                                              const ModelRequest &request)
{
    const auto make = [&] {
        auto onDevice = std::make_shared<OnDevice>();
        ChosenDevice choice =
            chooseDevice(model, request,
                         {std::bind_front(&Notices::addFallback, onDevice->notices),
                          std::bind_front(&Notices::addWarning, onDevice->notices)});
        onDevice->deviceReason = std::move(choice.reason);
        const bool isOnCpu = choice.runner.accelerator()->device() == "cpu";
        if (isOnCpu && request.device.device != Device::Cpu) {
            ModelRequest plain = request;
            plain.device.device = Device::Cpu;
            onDevice->onCpu = place(model, plain);
            onDevice->runner = std::make_unique<Runner>(onDevice->onCpu->runner->sibling());
            onDevice->turns = onDevice->onCpu->turns;
            onDevice->precisionOutcome = onDevice->onCpu->precisionOutcome;
        } else {
            onDevice->precisionOutcome = std::move(choice.precisionOutcome);
            onDevice->runner = std::make_unique<Runner>(std::move(choice.runner));
            onDevice->turns = turnsFor(*onDevice->runner);
        }
        return onDevice;
    };
    static Registry<OnDevice> placed;
    // A device that has failed others gets another chance.
    return placed.get(
        deviceKey(*model, request),
        [](const OnDevice &known) { return !known.notices->hasFallenBack(); }, make);
}

Model::Model(const Providers &providers, const std::filesystem::path &file, const Settings &user,
             LoadOptions options)
    : request_(forUse({providers, file, user}, options.use)),
      listeners_(std::move(options.listeners)),
      onDevice_(place(readOnce(request_, options.outdated), request_))
{
    catchUp();
}

Model::Model(ModelRequest request, Runner runner)
    : request_(std::move(request)), onDevice_([&] {
          auto own = std::make_shared<OnDevice>();
          own->turns = turnsFor(runner);
          own->runner = std::make_unique<Runner>(std::move(runner));
          return own;
      }())
{
}

Model::~Model() = default;

const OnnxModel &Model::onnx() const
{
    return onDevice_->runner->model();
}

std::shared_ptr<const PictureModel> Model::pictures() const
{
    const std::scoped_lock lock(describing_);
    if (pictures_)
        return *pictures_;
    const Runner &runner = *onDevice_->runner;
    const auto plain =
        audio::speaksOfSound(settings_.over(profile_->published))
            ? std::nullopt
            : PictureModel::of(onnx(), Feedback(onnx(), settings_, profile_->published), profile_);
    return pictures_.emplace(
        plain ? std::make_shared<const PictureModel>(plain->withTrial(
                    runner.sharedModel(), request_.providers->openCpu(), settings_))
              : nullptr);
}

std::set<std::filesystem::path> Model::files() const
{
    std::set all{file()};
    const auto add = [&](const auto &paths) { all.insert(paths.begin(), paths.end()); };
    for (const auto &[location, stamp] : onnx().source().weightFiles)
        all.insert(stamp.path());
    if (!settings().has("modelinfo"))
        add(modelInfoPaths(file()));
    add(publishedPaths(absolute(file())));
    for (const auto &[name, statement] : request_.settings.entries()) {
        if (findSetting(name)->namesFile(statement.text))
            all.insert(statement.text);
    }
    return all;
}

const std::string &Model::deviceReason() const
{
    return onDevice_->deviceReason;
}

const std::string &Model::precisionOutcome() const
{
    return onDevice_->precisionOutcome;
}

std::string Model::tryReducedPrecision() const
{
    return choosePrecision(onDevice_->runner->sharedModel(), request_, Precision::Reduced).outcome;
}

Runner Model::runner() const
{
    return onDevice_->runner->sibling(request_.threads);
}

const std::shared_ptr<Turns> &Model::turns() const
{
    return onDevice_->turns;
}

std::optional<std::string> Model::batchObjection(TypeList inputs, Layout layout) const
{
    const std::scoped_lock lock(onDevice_->trying);
    if (!onDevice_->hasTriedBatches) {
        onDevice_->batchObjection = onnxinfer::batchObjection(runner(), inputs, layout);
        onDevice_->hasTriedBatches = true;
    }
    return onDevice_->batchObjection;
}

void Model::catchUp() const
{
    for (const Notices::Notice &notice : onDevice_->notices->take(noticesHeard_))
        notice(listeners_);
}

} // namespace onnxinfer
