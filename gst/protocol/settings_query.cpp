#include "gst/protocol/settings_query.h"

#include "gst/protocol/shared_value.h"

namespace onnxinfer::gst {
namespace {

constexpr const char *kModelSettingsQuery = "onnxinfer-model-settings";
constexpr const char *kSoundModelQuery = "onnxinfer-sound-model";
constexpr const char *kMediumQuery = "onnxinfer-medium";
constexpr const char *kPropertiesQuery = "onnxinfer-properties";
constexpr const char *kInputDomainQuery = "onnxinfer-input-domain";
constexpr const char *kModelDescriptionQuery = "onnxinfer-model-description";

template <typename T>
T askPeer(GstPad *pad, const char *name, const T &otherwise,
          std::shared_ptr<const void> argument = nullptr)
{
    const QueryPtr query = namedQuery(name);
    if (argument)
        setShared(gst_query_writable_structure(query.get()), "argument", std::move(argument));
    gst_pad_peer_query(pad, query.get());
    const auto answer = sharedField(gst_query_get_structure(query.get()), "answer");
    return answer ? *std::static_pointer_cast<const T>(answer) : otherwise;
}

} // namespace

std::optional<vision::ModelSettings> queryModelSettings(GstPad *tensorPad)
{
    return askPeer(tensorPad, kModelSettingsQuery, std::optional(vision::ModelSettings()));
}

bool isModelSettingsQuery(GstQuery *query)
{
    return isQueryNamed(query, kModelSettingsQuery);
}

void answerModelSettings(GstQuery *query, std::optional<vision::ModelSettings> settings)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<vision::ModelSettings>>(std::move(settings)));
}

std::optional<SoundListener> querySoundModel(GstPad *tensorPad)
{
    return askPeer(tensorPad, kSoundModelQuery, std::optional<SoundListener>());
}

bool isSoundModelQuery(GstQuery *query)
{
    return isQueryNamed(query, kSoundModelQuery);
}

void answerSoundModel(GstQuery *query, SoundListener listener)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<SoundListener>>(std::move(listener)));
}

std::optional<bool> queryIsSound(GstPad *tensorPad)
{
    return askPeer(tensorPad, kMediumQuery, std::optional<bool>());
}

bool isMediumQuery(GstQuery *query)
{
    return isQueryNamed(query, kMediumQuery);
}

void answerIsSound(GstQuery *query, std::optional<bool> isSound)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<bool>>(isSound));
}

std::optional<Settings> queryProperties(GstPad *tensorPad)
{
    return askPeer(tensorPad, kPropertiesQuery, std::optional<Settings>());
}

bool isPropertiesQuery(GstQuery *query)
{
    return isQueryNamed(query, kPropertiesQuery);
}

void answerProperties(GstQuery *query, const Settings &properties)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<Settings>>(properties));
}

std::optional<Domain> queryInputDomain(GstPad *tensorPad, const Domain &frames)
{
    return askPeer(tensorPad, kInputDomainQuery, std::optional<Domain>(),
                   std::make_shared<const Domain>(frames));
}

bool isInputDomainQuery(GstQuery *query)
{
    return isQueryNamed(query, kInputDomainQuery);
}

Domain framesDomainIn(GstQuery *query)
{
    const auto frames = sharedField(gst_query_get_structure(query), "argument");
    return frames ? *std::static_pointer_cast<const Domain>(frames) : nullptr;
}

void answerInputDomain(GstQuery *query, const Domain &domain)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<Domain>>(domain));
}

std::optional<vision::ModelDescription> queryModelDescription(GstPad *tensorPad)
{
    return askPeer(tensorPad, kModelDescriptionQuery, std::optional<vision::ModelDescription>());
}

bool isModelDescriptionQuery(GstQuery *query)
{
    return isQueryNamed(query, kModelDescriptionQuery);
}

void answerModelDescription(GstQuery *query, const vision::ModelDescription &model)
{
    setShared(gst_query_writable_structure(query), "answer",
              std::make_shared<const std::optional<vision::ModelDescription>>(model));
}

} // namespace onnxinfer::gst
