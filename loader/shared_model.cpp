#include "loader/shared_model.h"

#include "engine/base/error.h"
#include "engine/onnx/source.h"
#include "engine/runtime/thread_pool.h"
#include "engine/settings/modelinfo.h"
#include "engine/settings/published/published.h"
#include "loader/registry.h"

#include <sys/stat.h>

namespace onnxinfer {

/// What a device has had to say, kept for each of its users to hear.
class SharedModel::Notices {
public:
    using Notice = std::function<void(const LoadListeners &)>;

    void addFallback(const Fallback::Event &event)
    {
        const std::scoped_lock lock(mutex_);
        hasFallenBack_ = true;
        all_.emplace_back([device = event.device, reason = event.reason, isFinal = event.isFinal,
                           isFirst = event.isFirst](const LoadListeners &listeners) {
            listeners.onFallback({device, reason, isFinal, isFirst});
        });
    }

    void addWarning(const std::string &text)
    {
        const std::scoped_lock lock(mutex_);
        if (warnings_.insert(text).second)
            all_.emplace_back(
                [text](const LoadListeners &listeners) { listeners.onWarning(text); });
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
    std::string key = fmt::format("{}{}", static_cast<const void *>(&model),
                                  keyOf(request.settings, Setting::Separates::Plans));
    if (request.device.device != Device::Cpu)
        key += keyOf(request.settings, Setting::Separates::Devices);
    // A vendor's runtime has threads of its own.
    if (request.device.usesVendorRuntime())
        key += fmt::format(" {}", request.device.vendor.threads);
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

} // namespace

/// A model on the device that a request came to.
struct SharedModel::Placement {
    std::unique_ptr<Runner> runner;
    std::shared_ptr<Turns> turns;
    std::string deviceReason;
    std::shared_ptr<Notices> notices = std::make_shared<Notices>();
    /// Whose runner and turns these are, if a request for a device has come to the CPU.
    std::shared_ptr<Placement> onCpu;

    InterruptibleMutex trying; // Guards these two.
    bool hasTriedBatches = false;
    std::optional<std::string> batchObjection;
};

std::shared_ptr<SharedModel::Placement>
SharedModel::place(const std::shared_ptr<const OnnxModel> &model, const ModelRequest &request)
{
    const auto make = [&] {
        auto placement = std::make_shared<Placement>();
        ConfiguredModel configured =
            configure(model, request,
                      {std::bind_front(&Notices::addFallback, placement->notices),
                       std::bind_front(&Notices::addWarning, placement->notices)});
        placement->deviceReason = std::move(configured.deviceReason);
        const bool isOnCpu = configured.runner.accelerator()->device() == "cpu";
        if (isOnCpu && request.device.device != Device::Cpu) {
            ModelRequest plain = request;
            plain.device.device = Device::Cpu;
            placement->onCpu = place(model, plain);
            placement->runner = std::make_unique<Runner>(placement->onCpu->runner->sibling());
            placement->turns = placement->onCpu->turns;
        } else {
            placement->runner = std::make_unique<Runner>(std::move(configured.runner));
            // One frame runs on a device while another is fetched or given.
            placement->turns =
                std::make_shared<Turns>(std::max(ThreadPool::shared()->size(), isOnCpu ? 1 : 2));
        }
        return placement;
    };
    static Registry<Placement> placements;
    // A device that has failed others gets another chance.
    return placements.get(
        deviceKey(*model, request),
        [](const Placement &known) { return !known.notices->hasFallenBack(); }, make);
}

SharedModel::SharedModel(const std::filesystem::path &file, const Settings &user,
                         LoadListeners listeners, const OnnxModel *outdated)
    : request_(file, user), listeners_(std::move(listeners)),
      placement_(place(readOnce(request_, outdated), request_)),
      profile_(request_.profileOf(runner().model()))
{
    catchUp();
}

SharedModel::~SharedModel() = default;

std::set<std::filesystem::path> SharedModel::files() const
{
    std::set all{file()};
    const auto add = [&](const auto &paths) { all.insert(paths.begin(), paths.end()); };
    for (const auto &[location, stamp] : placement_->runner->model().source().weightFiles)
        all.insert(stamp.path());
    if (!settings().has("modelinfo"))
        add(modelInfoPaths(file()));
    add(publishedPaths(absolute(file())));
    for (const auto &[name, statement] : settings().entries()) {
        if (findSetting(name)->namesFile(statement.text))
            all.insert(statement.text);
    }
    return all;
}

const std::string &SharedModel::deviceReason() const
{
    return placement_->deviceReason;
}

Runner SharedModel::runner() const
{
    return placement_->runner->sibling(request_.threads);
}

const std::shared_ptr<Turns> &SharedModel::turns() const
{
    return placement_->turns;
}

std::optional<std::string> SharedModel::batchObjection(TypeList inputs, Layout layout) const
{
    const std::scoped_lock lock(placement_->trying);
    if (!placement_->hasTriedBatches) {
        placement_->batchObjection = onnxinfer::batchObjection(runner(), inputs, layout);
        placement_->hasTriedBatches = true;
    }
    return placement_->batchObjection;
}

void SharedModel::catchUp() const
{
    for (const Notices::Notice &notice : placement_->notices->take(noticesHeard_))
        notice(listeners_);
}

} // namespace onnxinfer
