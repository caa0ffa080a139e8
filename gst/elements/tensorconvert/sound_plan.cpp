#include "gst/elements/tensorconvert/sound_plan.h"

#include "gst/core/caps_features.h"
#include "gst/core/sound.h"
#include "gst/protocol/relay.h"
#include "gst/protocol/settings_query.h"

namespace onnxinfer::gst {
namespace {

/// Those that a caps filter asks for.
std::vector<TensorInfo> tensorsWantedAfter(GstPad *srcPad)
{
    const CapsPtr peer(gst_pad_peer_query_caps(srcPad, anyTensorCaps().get()));
    require(
        !gst_caps_is_empty(peer.get()),
        "the next element takes no tensors in system memory; put onnxinfer after tensorconvert");
    const TensorInfo unnamed{"sound", {DataType::Float32}};
    return gst_structure_has_field(gst_caps_get_structure(peer.get(), 0), "shapes")
               ? parseTensorCaps(peer.get(), {&unnamed, 1}).tensors
               : std::vector<TensorInfo>();
}

} // namespace

std::optional<bool> expectsSound(GstPad *srcPad, const Settings &user)
{
    if (const auto listener = querySoundModel(srcPad))
        return audio::takesSound(listener->model, user);
    if (audio::speaksOfSound(user))
        return true;
    // Pipelines are linked before their models are loaded.
    GstState state = GST_STATE_NULL;
    gst_element_get_state(GST_PAD_PARENT(srcPad), &state, nullptr, 0);
    return state == GST_STATE_NULL ? std::nullopt : std::optional(false);
}

CapsPtr welcomeSoundCaps(GstPad *srcPad, const Settings &user)
{
    std::optional<int> rate = user.integer("sample-rate");
    try {
        if (const auto listener = querySoundModel(srcPad))
            rate = audio::recipeFor(listener->model, user.over(listener->decoding)).rate;
    } catch (const Error &) {
        rate.reset(); // It is reported once the sound has come.
    }
    CapsPtr caps = rate ? soundCapsNearest(*rate) : soundCaps();
    const CapsPtr far = querySoundCaps(srcPad);
    // With nothing in common, the caps are let in so that tensordecode can say what is wrong.
    return far && gst_caps_can_intersect(caps.get(), far.get())
               ? intersection(caps.get(), far.get())
               : std::move(caps);
}

SoundPlan SoundPlan::of(GstPad *srcPad, const Settings &user, GstCaps *sound)
{
    const auto listener = querySoundModel(srcPad);
    const int ownRate = parseSoundCaps(sound).rate;
    SoundPlan plan{
        ref(sound),
        listener ? audio::recipeFor(listener->model, user.over(listener->decoding))
                 : audio::recipeWithoutModel(tensorsWantedAfter(srcPad), user, ownRate),
        readConvertSettings(user, {.profile = listener ? listener->model.profile : nullptr})};
    require(plan.settings.framing.region == vision::RegionKind::Frame,
            "sound has neither objects nor tiles; leave region unset");
    require(!listener || !listener->model.hasState ||
                (plan.settings.interval == 1 && plan.settings.rate.numerator == 0),
            "this model's state needs each window of the sound; leave inference-interval and "
            "inference-rate unset");
    return plan;
}

CapsPtr SoundPlan::tensorCaps() const
{
    CapsPtr caps = makeTensorCaps(recipe.inputs, Layout::Model, sound.get());
    gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, recipe.rate, recipe.cutting.hop,
                        nullptr);
    return caps;
}

std::vector<std::string> SoundPlan::unusedSettings() const
{
    constexpr std::string_view kUsed[] = {
        "sample-rate",    "window", "hop",  "context", "features",
        "normalize",      "scale",  "mean", "std",     "inference-interval",
        "inference-rate", "region"};
    std::vector<std::string> warnings;
    for (const auto &[name, entry] : settings.user->entries()) {
        if (std::ranges::count(kUsed, name) == 0)
            warnings.push_back(fmt::format("{} has no effect on sound", name));
    }
    return warnings;
}

GstClockTime SoundPlan::latency() const
{
    return gst_util_uint64_scale_int(audio::Cutter(recipe.cutting).delay(), GST_SECOND,
                                     recipe.rate);
}

} // namespace onnxinfer::gst
