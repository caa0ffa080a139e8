#include "pipelines/server/camera/trial.h"

#include "pipelines/server/camera/analysis.h"
#include "pipelines/server/camera/hearing.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

void pushGreyFrame(Analysis &analysis)
{
    constexpr size_t kBytes = 640 * 480 * 3 / 2;
    const CapsPtr caps(
        gst_caps_from_string("video/x-raw,format=I420,width=640,height=480,framerate=0/1"));
    const BufferPtr buffer(gst_buffer_new_allocate(nullptr, kBytes, nullptr));
    gst_buffer_memset(buffer.get(), 0, 128, kBytes);
    analysis.push({buffer.get(), caps.get()});
}

void pushSilence(Hearing &hearing)
{
    constexpr size_t kBytes = 1600;
    const CapsPtr caps(
        gst_caps_from_string("audio/x-raw,format=S8,layout=interleaved,rate=16000,channels=1"));
    const BufferPtr buffer(gst_buffer_new_allocate(nullptr, kBytes, nullptr));
    gst_buffer_memset(buffer.get(), 0, 0, kBytes);
    hearing.push(buffer.get(), caps.get(), 0);
}

/// The line of the longest of a stage's keys that `complaint` names, or else its first key's.
int lineToBlame(const Group &group, const Stage &stage, std::string_view complaint)
{
    const Entry *blamed = nullptr;
    const Entry *first = group.find("model");
    for (const ElementSetting &setting : stage.settings) {
        const Setting *declared = setting.declaration();
        const Entry *entry = group.find(declared ? declared->name : setting.property);
        if (!entry || setting.element != stage.element)
            continue;
        first = first ? first : entry;
        if (complaint.find(setting.property) != std::string_view::npos &&
            (!blamed || entry->key.size() > blamed->key.size()))
            blamed = entry;
    }
    blamed = blamed ? blamed : first;
    return blamed ? blamed->line : group.line;
}

const Group &groupToBlame(const Config &config, const CameraConfig &camera, const Stage &stage,
                          std::string_view complaint)
{
    if (!stage.model.empty())
        return config.modelGroups.at(stage.model);
    const auto rule = std::ranges::find_if(config.ruleGroups, [&](const Group &group) {
        const Entry *owner = group.find("camera");
        return owner && owner->value == camera.name &&
               complaint.starts_with(fmt::format("the rule '{}'", group.name));
    });
    return rule != config.ruleGroups.end() ? *rule : config.cameraGroups.at(camera.name);
}

/// All that a trial can find wrong with rules.
std::set<std::string> labelsIn(const std::vector<vision::Rule> &rules)
{
    std::set<std::string> labels;
    for (const vision::Rule &rule : rules)
        labels.insert(rule.labels.begin(), rule.labels.end());
    return labels;
}

/// The trial of one camera's chain.
struct ChainTrial {
    /// Notes in the camera's configuration what its models are.
    void run()
    {
        AnalysisConfig chain = camera.analysis;
        // Or else a slow model would let the frame pass, and prove nothing.
        for (ModelConfig &model : chain.models)
            model.settings.push_back({"onnxinfer", "max-latency-ms", "0"});
        const auto ignore = [](const auto &...) {};
        // Side by side, any models load. It holds them, so that they need not load again.
        AnalysisConfig apart = chain;
        for (const ModelConfig &model : chain.models)
            apart.modelsOfSound.insert(model.name);
        const Hearing loaded(apart, 0, ignore);
        camera.analysis.modelsOfSound = chain.modelsOfSound = loaded.chain().modelsOfSound();
        if (!chain.sees() && chain.hears() && (chain.isRedacted() || !chain.rules.empty())) {
            problems.add(config.cameraGroups.at(camera.name).line,
                         "its models are all of sound, so its rules or its redaction would "
                         "have no objects; add a model of pictures");
            return;
        }
        if (chain.hears()) {
            Hearing hearing(chain, 0, ignore);
            pushSilence(hearing);
            if (!finish(hearing))
                return;
        }
        RuleKeeper rules(chain.rules, std::make_shared<Tally>());
        Analysis analysis(chain, rules, {ignore, ignore});
        pushGreyFrame(analysis);
        finish(analysis);
    }

    /// Returns whether it came to its end.
    bool finish(auto &pipeline)
    {
        pipeline.finish();
        while (!stop.stop_requested()) {
            const MessagePtr message = pipeline.nextMessage(std::chrono::milliseconds(100));
            if (!message)
                continue;
            if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) {
                std::ranges::move(pipeline.chain().files(),
                                  std::back_inserter(camera.analysis.files));
                return true;
            }
            const Stage stage = pipeline.chain().stageOf(message.get());
            const std::string complaint = describeMessage(message.get());
            const int line =
                lineToBlame(groupToBlame(config, camera, stage, complaint), stage, complaint);
            if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
                problems.add(line, complaint);
                break;
            }
            warnings.add(line, "warning: " + complaint);
        }
        return false;
    }

    const Config &config;
    CameraConfig &camera;
    Problems &problems;
    Problems &warnings;
    const std::stop_token &stop;
};

} // namespace

Problems tryModels(const std::filesystem::path &file, Config &config,
                   std::vector<AnalysisConfig> proven, const std::stop_token &stop)
{
    Problems problems(file);
    Problems warnings(file);
    std::erase_if(proven, [](const AnalysisConfig &chain) {
        return !std::ranges::all_of(chain.files, &FileStamp::isCurrent);
    });
    for (CameraConfig &camera : config.cameras) {
        if (stop.stop_requested())
            break;
        AnalysisConfig &chain = camera.analysis;
        const auto same = std::ranges::find_if(proven, [&](const AnalysisConfig &other) {
            return other.models == chain.models && other.track == chain.track &&
                   other.tracker == chain.tracker && other.redaction == chain.redaction &&
                   (other.sees() || chain.rules.empty()) &&
                   labelsIn(other.rules) == labelsIn(chain.rules);
        });
        if (same != proven.end()) {
            chain.files = same->files;
            chain.modelsOfSound = same->modelsOfSound;
        } else {
            ChainTrial{config, camera, problems, warnings, stop}.run();
            proven.push_back(chain);
        }
    }
    problems.raise();
    return warnings;
}

} // namespace onnxinfer::server
