#include "pipelines/server/camera/trial.h"

#include "pipelines/server/camera/analysis.h"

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

/// Returns the files of its models, unless it fails.
std::vector<FileStamp> tryChain(const Config &config, const CameraConfig &camera,
                                Problems &problems, Problems &warnings, const std::stop_token &stop)
{
    AnalysisConfig chain = camera.analysis;
    // Or else a slow model would let the frame pass, and prove nothing.
    for (ModelConfig &model : chain.models)
        model.settings.push_back({"onnxinfer", "max-latency-ms", "0"});
    RuleKeeper rules(chain.rules, std::make_shared<Tally>());
    Analysis analysis(chain, rules, {[](const auto &...) {}, [](const auto &...) {}});
    pushGreyFrame(analysis);
    analysis.finish();
    while (!stop.stop_requested()) {
        const MessagePtr message = analysis.nextMessage(std::chrono::milliseconds(100));
        if (!message)
            continue;
        if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS)
            return analysis.files();
        const Stage stage = analysis.stageOf(message.get());
        const std::string complaint = describeMessage(message.get());
        const int line =
            lineToBlame(groupToBlame(config, camera, stage, complaint), stage, complaint);
        if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
            problems.add(line, complaint);
            break;
        }
        warnings.add(line, "warning: " + complaint);
    }
    return {};
}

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
                   labelsIn(other.rules) == labelsIn(chain.rules);
        });
        if (same != proven.end()) {
            chain.files = same->files;
        } else {
            chain.files = tryChain(config, camera, problems, warnings, stop);
            proven.push_back(chain);
        }
    }
    problems.raise();
    return warnings;
}

} // namespace onnxinfer::server
