#include "engine/settings/modelinfo.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/handle.h"
#include "engine/base/image_input.h"
#include "engine/settings/documents/key_file.h"
#include "engine/settings/documents/text.h"
#include "engine/settings/precedence.h"
#include "engine/settings/provider_options.h"

#include <fmt/format.h>
#include <glib.h>

namespace onnxinfer {
namespace {

constexpr size_t kMaxModelInfoBytes = size_t{1} << 20;
constexpr const char *kOwnGroup = "onnxinfer";

std::vector<KeyFile::Group> groupsIn(std::string_view text)
{
    require(g_utf8_validate_len(text.data(), text.size(), nullptr),
            "it is not UTF-8 text; save it as UTF-8");
    KeyFile file = readKeyFile(text, KeyFile::Dialect::ModelInfo);
    if (!file.mistakes.empty())
        fail("{}; write [onnxinfer] on a line, and key=value lines under it",
             file.mistakes.front().text);
    return std::move(file.groups);
}

/// Keys with no value are left out.
using Group = std::map<std::string, Statement, std::less<>>;

Group readGroup(const KeyFile::Group &group, std::string_view source)
{
    Group entries;
    for (const KeyFile::Entry &entry : group.entries) {
        std::string key = entry.key;
        std::string_view value = stripSpace(entry.value);
        // As in a launch line.
        if (value.size() > 1 && value.front() == '"' && value.find('"', 1) == value.size() - 1)
            value = value.substr(1, value.size() - 2);
        for (char &letter : key)
            letter = letter == '_' ? '-' : g_ascii_tolower(letter);
        if (!value.empty())
            entries.emplace(key, Statement{key, std::string(value), std::string(source)});
    }
    return entries;
}

std::string textOf(const Group &group, std::string_view key, std::string_view otherwise = "")
{
    const auto entry = group.find(key);
    return entry != group.end() ? entry->second.text : std::string(otherwise);
}

std::vector<std::string_view> ownKeys()
{
    std::vector<std::string_view> keys;
    for (const Setting &setting : kSettings) {
        if (setting.isModelInfoKey)
            keys.emplace_back(setting.name);
    }
    return keys;
}

/// `ranges` gives what the pixels 0 and 255 become, once or for each channel.
Settings normalisationOf(const Group &input, std::string_view source)
{
    Statement pairs{"ranges", textOf(input, "ranges"), std::string(source)};
    std::ranges::replace(pairs.text, ';', ',');
    const std::vector<float> ends = pairs.numbers();

    std::vector<double> means;
    std::vector<double> deviations;
    for (size_t i = 0; i < ends.size(); i += 2) {
        if (i + 1 == ends.size() || ends[i] == ends[i + 1])
            input.at("ranges").refuse(
                "but must be min,max pairs such as 0.0,1.0, with ; between channels");
        deviations.push_back(255 / (double(ends[i + 1]) - ends[i]));
        means.push_back(0 - ends[i] * deviations.back());
    }
    if (ends.empty())
        return {};
    if (ends.size() == 2)
        return {fmt::format("scale={:.9g} mean={:.9g} std=1", 1 / deviations[0], 0 - ends[0]),
                source};
    return {fmt::format("scale=1 mean={:.9g} std={:.9g}", fmt::join(means, ","),
                        fmt::join(deviations, ",")),
            source};
}

Settings sizeStatedBy(const Group &input, std::string_view source)
{
    TensorInfo declared;
    for (const float length :
         Statement{"dims", textOf(input, "dims"), std::string(source)}.numbers())
        declared.type.shape.push_back(length >= 1 && length < 1e9f ? int64_t(length) : kFreeAxis);
    const auto image = findImageInput({&declared, 1});
    if (!image || image->hasFreeSize())
        return {};
    return {fmt::format("width={} height={}", image->width(), image->height()), source};
}

bool raisesLimit(const Setting &setting, const Settings &settings)
{
    return setting.limit && settings.inForce<int>(setting) > setting.usual;
}

void addOwnGroup(const Group &own, const std::filesystem::path &file, Settings &settings)
{
    for (const auto &[key, entry] : own) {
        const Setting *setting = findSetting(key);
        if (!setting || !setting->isModelInfoKey)
            fail("[onnxinfer] has no key '{}'; its keys are {}", key,
                 fmt::format("{}", fmt::join(ownKeys(), ", ")));
        if (setting->allowedInFiles &&
            !g_regex_match_simple(setting->allowedInFiles, entry.text.c_str(), {}, {}))
            fail("{} is '{}', which could load a library, so only the property may say that", key,
                 entry.text);
        settings.offer(*setting,
                       setting->namesFile(entry.text) ? (file.parent_path() / entry.text).string()
                                                      : entry.text,
                       entry.source);
    }
}

} // namespace

std::vector<std::filesystem::path> modelInfoPaths(const std::filesystem::path &model)
{
    return {model.string() + ".modelinfo", (model.parent_path() / model.stem()) += ".modelinfo"};
}

std::optional<std::filesystem::path> findModelInfo(const std::filesystem::path &model)
{
    std::error_code unreadable;
    for (const std::filesystem::path &file : modelInfoPaths(model)) {
        if (exists(file, unreadable))
            return file;
    }
    return std::nullopt;
}

ModelProfile readModelInfo(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "modelinfo file", kMaxModelInfoBytes);
    const std::string source = file.string();
    return withContext(fmt::format("cannot use '{}'", source), [&] {
        ModelProfile profile;
        Settings size;
        Settings normalisation;
        for (const KeyFile::Group &written : groupsIn(contents)) {
            const std::string &group = written.heading;
            const Group entries = readGroup(written, source);
            if (g_ascii_strcasecmp(group.c_str(), kOwnGroup) == 0) {
                addOwnGroup(entries, file, profile.settings);
                continue;
            }
            for (const Setting &setting : kSettings)
                require(!setting.isModelInfoKey ||
                            leavesOpen(setting, textOf(entries, setting.name)),
                        "'{}' stands under [{}]; put it under [onnxinfer]", setting.name, group);
            if (group == "modelinfo") {
                const std::string version = textOf(entries, "version", "1");
                require(version == "1" || version.starts_with("1."),
                        "its version is {}, and we read version 1; update the plugin", version);
                profile.tensorGroup = textOf(entries, "group-id");
            } else if (textOf(entries, "dir") == "input" || entries.contains("ranges")) {
                size = size.over(sizeStatedBy(entries, source));
                normalisation = normalisation.over(normalisationOf(entries, source));
            } else if (entries.contains("id")) {
                profile.tensorIds[group] = textOf(entries, "id");
                if (textOf(entries, "dims-order") == "col-major")
                    profile.columnMajorOutputs.insert(group);
            }
        }
        Settings &settings = profile.settings;
        if (!settings.has("scale") && !settings.has("mean") && !settings.has("std"))
            settings = settings.over(normalisation);
        settings = settings.over(size);
        return profile;
    });
}

bool liesWithModel(const std::filesystem::path &model, const std::filesystem::path &path)
{
    std::error_code missing;
    const std::filesystem::path store = canonical(model, missing).parent_path();
    return liesInside(model.parent_path(), path) ||
           (store.filename() == "blobs" && canonical(path, missing).parent_path() == store);
}

ModelProfile readModelInfoBeside(const std::filesystem::path &model)
{
    const auto file = findModelInfo(model);
    if (!file)
        return {};
    const auto distrust = [&](std::string_view deed) {
        fail("'{0}' {1}, which a file that is only found beside a model may not. If you trust it, "
             "name it: set modelinfo={0}",
             file->string(), deed);
    };
    const auto requireInside = [&](std::string_view what, const std::filesystem::path &path) {
        if (!liesWithModel(model, path))
            distrust(fmt::format("{} outside the model's folder", what));
    };
    requireInside("is a link to a place", *file);

    ModelProfile profile = readModelInfo(*file);
    for (const auto &[name, entry] : profile.settings.entries()) {
        const Setting &setting = *findSetting(name);
        if (raisesLimit(setting, profile.settings))
            distrust(fmt::format("raises {} above {:.0f}", name, setting.usual));
        if (setting.namesFile(entry.text))
            requireInside(fmt::format("has a {}", name), entry.text);
    }
    const ProviderOptions options =
        parseProviderOptions(profile.settings.text("provider-options").value_or(""));
    if (const auto folder = options.find("artifacts_folder"); folder != options.end())
        requireInside("has an artifacts_folder", folder->second);
    return profile;
}

std::string writeModelInfo(const std::filesystem::path &model, std::span<const TensorInfo> inputs,
                           std::span<const TensorInfo> outputs, const Settings &settings)
{
    const Handle<GKeyFile, g_key_file_unref> file(g_key_file_new());
    g_key_file_set_value(file.get(), "modelinfo", "version", "1.0");
    std::string guesses;
    std::string untrusted;
    for (const Setting &setting : kSettings) {
        if (!setting.isModelInfoKey || !settings.has(setting))
            continue;
        const auto &[key, stated, source] = *settings.find(setting);
        require(stated.find_first_of("\r\n") == std::string::npos,
                "{} has a line break, which a .modelinfo cannot hold", key);
        if (source == kGuessSource) {
            guesses += fmt::format("\n{}={}", key, stated);
            continue;
        }
        const bool isPath = setting.namesFile(stated);
        if (raisesLimit(setting, settings) || (isPath && !liesWithModel(model, stated))) {
            untrusted += fmt::format("\n{}={}", key,
                                     isPath ? std::filesystem::absolute(stated).string() : stated);
            continue;
        }
        const auto folder = absolute(model).parent_path().lexically_normal();
        const std::string text = isPath ? std::filesystem::absolute(stated)
                                              .lexically_normal()
                                              .lexically_proximate(folder)
                                              .string()
                                        : stated;
        g_key_file_set_value(file.get(), kOwnGroup, key.c_str(), text.c_str());
        g_key_file_set_comment(file.get(), kOwnGroup, key.c_str(), (" From " + source).c_str(),
                               nullptr);
    }
    // As keys, guesses would pass for statements.
    if (!guesses.empty())
        guesses.insert(
            0, " These are only the likeliest. Once you know them, put them under [onnxinfer]:");
    if (!untrusted.empty())
        untrusted.insert(0,
                         " Only a file that you name in the property modelinfo may state these:");
    if (const std::string text =
            guesses + (guesses.empty() || untrusted.empty() ? "" : "\n") + untrusted;
        !text.empty())
        g_key_file_set_comment(file.get(), nullptr, nullptr, text.c_str(), nullptr);
    for (const auto &[direction, tensors] : {std::pair{"input", inputs}, {"output", outputs}}) {
        for (const auto &[name, type] : tensors) {
            const auto spoilsHeading = [](char c) {
                return c == '[' || c == ']' || g_ascii_iscntrl(c);
            };
            if (name.empty() || std::ranges::any_of(name, spoilsHeading) ||
                !g_utf8_validate(name.c_str(), -1, nullptr) ||
                g_key_file_has_group(file.get(), name.c_str()))
                continue;
            const std::pair<const char *, std::string> entries[] = {
                {"dir", direction},
                {"type", std::string(toString(type.element))},
                {"dims", fmt::format("{}", fmt::join(type.shape, ","))}};
            for (const auto &[key, value] : entries)
                g_key_file_set_value(file.get(), name.c_str(), key, value.c_str());
        }
    }
    return Handle<char, g_free>(g_key_file_to_data(file.get(), nullptr, nullptr)).get();
}

} // namespace onnxinfer
