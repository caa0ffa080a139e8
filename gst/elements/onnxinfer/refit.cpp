#include "gst/elements/onnxinfer/refit.h"

#include "gst/core/caps_features.h"
#include "gst/elements/tensorconvert/convert_settings.h"
#include "gst/protocol/settings_query.h"

namespace onnxinfer::gst {
namespace {

/// The best that the model offers and that any caps filter on the way lets through.
CapsPtr capsToCome(const Inference &inference, GstPad *sinkPad)
{
    const CapsPtr offered = inference.inputCaps();
    const CapsPtr peer(gst_pad_peer_query_caps(sinkPad, nullptr));
    CapsPtr caps(gst_caps_intersect_full(offered.get(), inSystemMemory(peer.get()).get(),
                                         GST_CAPS_INTERSECT_FIRST));
    return CapsPtr(gst_caps_fixate(gst_caps_is_empty(caps.get()) ? gst_caps_copy(offered.get())
                                                                 : caps.release()));
}

} // namespace

Refit refit(const Payload &payload, const Inference &inference, GstPad *sinkPad, GstPad *srcPad,
            bool asSample)
{
    const auto &model = inference.pictureModel();
    const vision::ModelSettings ofModel =
        model ? model->settingsFor(*payload.source->userSettings, queryProperties(srcPad))
              : vision::ModelSettings();
    const Settings settings = ofModel.under(*payload.source->userSettings);
    const std::shared_ptr<SourceFrame> source = payload.source->copy();
    source->settings = vision::readInputSettings(settings);
    source->profile = ofModel.profile;
    source->isUntried = ofModel.isUntried;
    const vision::InputChoice input =
        chooseInputFor(capsToCome(inference, sinkPad).get(), source->settings,
                       uprightSize(source->info, source->orientation));

    Feed feed{{input.tensor}, input.layout};
    std::vector<Region> regions = regionsOf(payload);
    if (input.elastic && settings.choice<RegionKind>("region") == RegionKind::Objects)
        feed.tensors[0].type = input.elastic->declared();
    else if (asSample)
        regions = {{visibleRect(*source)}};
    return {deferConversion(source, regions, input), std::move(feed)};
}

} // namespace onnxinfer::gst
