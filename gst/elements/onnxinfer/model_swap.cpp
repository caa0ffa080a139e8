#include "gst/elements/onnxinfer/model_swap.h"

#include "engine/base/interruption.h"
#include "engine/runtime/thread_pool.h"
#include "gst/core/caps_features.h"
#include "gst/protocol/settings_query.h"
#include "gst/protocol/sound_tensors.h"

#include <pthread.h>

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

/// Only tensorconvert can cut the sound for another model, so until it does, none is heard.
Refit refitSound(const SourceFrame &original, const Inference &inference, GstPad *srcPad,
                 bool asSample)
{
    const audio::Recipe recipe =
        audio::recipeFor(inference.stream().soundModel(),
                         original.userSettings->over(queryProperties(srcPad).value_or(Settings())));
    const std::shared_ptr<SourceFrame> source = original.copy();
    source->skipped = !asSample;
    const std::vector<float> silence(recipe.cutting.context + recipe.cutting.window);
    BufferPool pool;
    return {tensorsOfWindow(source, recipe, silence, pool), {recipe.usualInputs()}};
}

} // namespace

template <typename Work>
void ModelSwap::follow(Work work)
{
    latest_.request_stop();
    latest_ = std::jthread([earlier = std::move(latest_),
                            work = std::move(work)](const std::stop_token &stop) mutable {
        pthread_setname_np(pthread_self(), "onnxinfer-swap");
        if (earlier.joinable())
            earlier.join();
        const Interruptible interruptible(stop);
        // The pool's workers are for the stream.
        const Team::Limit alone(1);
        work();
    });
}

void ModelSwap::begin(Load load)
{
    pending_ = std::make_shared<Pending>();
    follow([pending = pending_, load = std::move(load)]() mutable {
        Outcome outcome;
        try {
            throwIfInterrupted();
            outcome.inference = std::exchange(load, {})();
        } catch (const std::exception &error) {
            outcome.refusal = error.what();
        } catch (const Interrupted &) {
            return;
        }
        const std::scoped_lock lock(pending->mutex);
        pending->outcome = std::move(outcome);
        pending->ended.notify_all();
    });
}

bool ModelSwap::await(const std::stop_token &stop)
{
    std::unique_lock lock(pending_->mutex);
    return pending_->ended.wait(lock, stop, [this] { return pending_->outcome.has_value(); });
}

std::optional<ModelSwap::Outcome> ModelSwap::take()
{
    std::optional<Outcome> outcome;
    if (const std::scoped_lock lock(pending_->mutex); pending_->outcome)
        outcome.swap(pending_->outcome);
    if (outcome)
        pending_.reset();
    return outcome;
}

void ModelSwap::retire(std::unique_ptr<Inference> inference)
{
    follow([inference = std::move(inference)]() mutable { inference.reset(); });
}

void ModelSwap::cancel()
{
    latest_ = {};
    pending_.reset();
}

Refit refit(const Payload &payload, const Inference &inference, GstPad *sinkPad, GstPad *srcPad,
            bool asSample)
{
    if (payload.source->window)
        return refitSound(*payload.source, inference, srcPad, asSample);
    const auto &model = inference.pictureModel();
    const vision::ModelSettings ofModel =
        model ? model->settingsFor(*payload.source->userSettings, queryProperties(srcPad))
              : vision::ModelSettings();
    const Settings settings = ofModel.under(*payload.source->userSettings);
    const std::shared_ptr<SourceFrame> source = payload.source->copy();
    source->settings = vision::readInputSettings(settings);
    source->profile = ofModel.profile;
    source->isUntried = ofModel.isUntried;
    source->framing = vision::readFraming(settings);
    const vision::InputChoice input =
        chooseInputFor(capsToCome(inference, sinkPad).get(), source->settings, source->framing,
                       areaOf(source->framing, source->info, source->orientation));

    Feed feed{{input.tensor}, input.layout};
    std::vector<Region> regions = regionsOf(payload);
    const bool isOfObjects = source->framing.region == vision::RegionKind::Objects;
    if (input.elastic && isOfObjects)
        feed.tensors[0].type = input.elastic->declared();
    else if (asSample)
        regions = {{areaOf(*source).pixels}};
    else if (!isOfObjects && !regions.empty())
        regions = regionsOfArea(*source, input);
    setSubjects(*source, regions);
    return {deferConversion(source, regions, input), std::move(feed)};
}

} // namespace onnxinfer::gst
