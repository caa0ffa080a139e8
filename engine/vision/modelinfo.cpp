#include "engine/vision/modelinfo.h"

#include "engine/base/budget.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/vision/image_input.h"

#include <fmt/format.h>
#include <glib.h>

namespace onnxinfer::vision {
namespace {

constexpr size_t kMaxModelInfoBytes = size_t{1} << 20;
constexpr const char *kOwnGroup = "onnxinfer";

constexpr std::string_view kPropertyKeys[] = {"color-order",
                                              "scale",
                                              "mean",
                                              "std",
                                              "fit",
                                              "pad-value",
                                              "width",
                                              "height",
                                              "video-direction",
                                              "inference-interval",
                                              "inference-rate",
                                              "region",
                                              "region-labels",
                                              "device",
                                              "fallback",
                                              "threads",
                                              "feedback",
                                              "decoder",
                                              "labels-file",
                                              "keep-labels",
                                              "threshold",
                                              "iou-threshold",
                                              "max-detections"};

using KeyFile = std::unique_ptr<GKeyFile, decltype(&g_key_file_unref)>;
using OwnedText = std::unique_ptr<char, decltype(&g_free)>;

std::vector<std::string> ownedList(char **list)
{
    const std::unique_ptr<char *, decltype(&g_strfreev)> owner(list, g_strfreev);
    return {list, list + g_strv_length(list)};
}

KeyFile loadKeyFile(std::string_view text)
{
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
    require(g_utf8_validate_len(text.data(), text.size(), nullptr),
            "it is not UTF-8 text; save it as UTF-8");
    KeyFile file(g_key_file_new(), g_key_file_unref);
    GError *error = nullptr;
    if (!g_key_file_load_from_data(file.get(), text.data(), text.size(), G_KEY_FILE_NONE, &error)) {
        const std::unique_ptr<GError, decltype(&g_error_free)> owner(error, g_error_free);
        fail("{}; write [onnxinfer] on a line, and key=value lines under it", error->message);
    }
    return file;
}

/// Each value as it is written, since GLib's escapes would take a path's backslashes.
Settings readGroup(GKeyFile *file, const std::string &group, std::string_view source)
{
    Settings settings;
    for (std::string key : ownedList(g_key_file_get_keys(file, group.c_str(), nullptr, nullptr))) {
        const OwnedText raw(g_key_file_get_value(file, group.c_str(), key.c_str(), nullptr),
                            g_free);
        std::string_view value = g_strstrip(raw.get());
        // As in a launch line.
        if (value.size() > 1 && value.front() == '"' && value.find('"', 1) == value.size() - 1)
            value = value.substr(1, value.size() - 2);
        for (char &letter : key)
            letter = letter == '_' ? '-' : g_ascii_tolower(letter);
        settings.offer(key, value, source);
    }
    return settings;
}

void requireKnownKeys(const Settings &settings)
{
    std::vector<std::string_view> known(std::begin(kPropertyKeys), std::end(kPropertyKeys));
    for (const LimitSetting &limit : kLimitSettings)
        known.emplace_back(limit.name);
    known.insert(known.end(), std::begin(kHeadKeys), std::end(kHeadKeys));
    for (const auto &[key, entry] : settings.entries()) {
        require(std::ranges::count(known, key) > 0, "[onnxinfer] has no key '{}'; its keys are {}",
                key, fmt::format("{}", fmt::join(known, ", ")));
    }
}

/// `ranges` gives what the pixels 0 and 255 become, once or for each channel.
Settings normalisationOf(const Settings &input, std::string_view source)
{
    Settings pairs;
    std::string text = input.text("ranges").value_or("");
    std::ranges::replace(text, ';', ',');
    pairs.offer("ranges", text, source);
    const std::vector<float> ends = pairs.numbers("ranges");

    std::vector<double> means;
    std::vector<double> deviations;
    for (size_t i = 0; i < ends.size(); i += 2) {
        if (i + 1 == ends.size() || ends[i] == ends[i + 1])
            input.refuse("ranges",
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

Settings sizeStatedBy(const Settings &input, std::string_view source)
{
    TensorInfo declared;
    for (const float length : input.numbers("dims"))
        declared.type.shape.push_back(length >= 1 && length < 1e9f ? int64_t(length) : kFreeAxis);
    const auto image = findImageInput({&declared, 1});
    if (!image || image->hasFreeSize())
        return {};
    return {fmt::format("width={} height={}", image->width(), image->height()), source};
}

void addOwnGroup(Settings own, const std::filesystem::path &file, ModelProfile &profile)
{
    requireKnownKeys(own);
    if (const auto labels = own.text("labels-file"))
        profile.settings.offer("labels-file", (file.parent_path() / *labels).string(),
                               file.string());
    profile.settings = profile.settings.over(own);
}

} // namespace

std::optional<std::filesystem::path> findModelInfo(const std::filesystem::path &model)
{
    std::error_code unreadable;
    for (std::filesystem::path file : {model, model.parent_path() / model.stem()}) {
        if (exists(file += ".modelinfo", unreadable))
            return file;
    }
    return std::nullopt;
}

ModelProfile readModelInfo(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "modelinfo file", kMaxModelInfoBytes);
    const std::string source = file.string();
    return withContext(fmt::format("cannot use '{}'", source), [&] {
        const KeyFile keys = loadKeyFile(contents);
        ModelProfile profile;
        Settings size;
        Settings normalisation;
        for (const std::string &group : ownedList(g_key_file_get_groups(keys.get(), nullptr))) {
            const Settings entries = readGroup(keys.get(), group, source);
            if (g_ascii_strcasecmp(group.c_str(), kOwnGroup) == 0) {
                addOwnGroup(entries, file, profile);
            } else if (group == "modelinfo") {
                const std::string version = entries.text("version").value_or("1");
                require(version == "1" || version.starts_with("1."),
                        "its version is {}, and we read version 1; update the plugin", version);
            } else if (entries.text("dir") == "input" || entries.has("ranges")) {
                size = size.over(sizeStatedBy(entries, source));
                normalisation = normalisation.over(normalisationOf(entries, source));
            } else if (const auto id = entries.text("id")) {
                profile.tensorIds[group] = *id;
            } else {
                const auto strays =
                    std::ranges::find_if(kPropertyKeys, [&](auto key) { return entries.has(key); });
                if (strays != std::end(kPropertyKeys))
                    fail("'{}' stands under [{}]; put it under [onnxinfer]", *strays, group);
            }
        }
        Settings &settings = profile.settings;
        if (!settings.has("scale") && !settings.has("mean") && !settings.has("std"))
            settings = settings.over(normalisation);
        settings = settings.over(size);
        return profile;
    });
}

std::string writeModelInfo(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                           const Settings &settings)
{
    const KeyFile file(g_key_file_new(), g_key_file_unref);
    g_key_file_set_value(file.get(), "modelinfo", "version", "1.0");
    for (const auto &[key, entry] : settings.entries()) {
        g_key_file_set_value(file.get(), kOwnGroup, key.c_str(), entry.text.c_str());
        g_key_file_set_comment(file.get(), kOwnGroup, key.c_str(),
                               (" From " + entry.source).c_str(), nullptr);
    }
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
    return OwnedText(g_key_file_to_data(file.get(), nullptr, nullptr), g_free).get();
}

} // namespace onnxinfer::vision
