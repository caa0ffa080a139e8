// tensorredact: blurs, pixelates or fills what models found, or all but that.
//
//   ... ! tensordecode ! tensorredact labels=person ! videoconvert ! autovideosink
#include "engine/vision/redact/glance.h"
#include "engine/vision/redact/hidden_text.h"
#include "engine/vision/redact/labels.h"
#include "engine/vision/redact/painter.h"
#include "engine/vision/redact/planner.h"
#include "engine/vision/redact/second_field.h"
#include "gst/core/frame_sharing.h"
#include "gst/elements/elements.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/region_text.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/lost_results.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::gst {
namespace {

redaction::RedactSettings redactSettings(const Settings &settings)
{
    using redaction::Style;
    return {.labels = settings.list("redact-labels"),
            .style = settings.choice<Style>("redact-style").value_or(Style::Blur),
            .invert = settings.inForce<bool>("redact-invert"),
            .usesMasks = settings.spelling("redact-shape") != "box",
            .trustsCascades = settings.spelling("redact-shape") == "mask",
            .margin = settings.inForce<float>("redact-margin"),
            .holdSeconds = settings.inForce<double>("redact-hold-ms") / 1000,
            .color = settings.inForce<uint32_t>("redact-color"),
            .keepsText = settings.inForce<bool>("redact-keep-text")};
}

class TensorRedact : public TransformElement {
public:
    using TransformElement::TransformElement;

private:
    struct State {
        /// Of the last frame.
        vision::Rect picture;
        /// Nothing until the first frame. `adopted` has the properties that they come from.
        std::optional<redaction::RedactSettings> settings;
        Properties::Snapshot adopted;
        /// Those of the latest results, whose vocabularies the labels are known to fit.
        std::optional<std::vector<vision::Stage>> stages;
        redaction::Planner planner;
        redaction::TextRemover textRemover;
        /// At the last frame that the models saw, or at a cut since then.
        std::optional<redaction::Glance> glance;
    };

    bool readsPixels() const override { return true; }
    void stop() override { state_ = {}; }

    BufferPtr transform(BufferPtr frame, const FrameContext &context) override
    {
        const GstVideoInfo &info = context.info;
        const vision::Rect picture = context.window.picture;
        auto results = readResults(frame.get(), picture);
        const redaction::RedactSettings &settings = settingsFor(results);

        const vision::Rect before = std::exchange(state_.picture, picture);
        if (context.followsBreak || before.width == 0) {
            state_.planner = {};
        } else if (before.width != picture.width || before.height != picture.height) {
            state_.planner.scale(float(picture.width) / float(before.width),
                                 float(picture.height) / float(before.height));
        }
        if (results) {
            // With each frame, since a mixer may gain an input while it plays.
            requireNoneMixedIn(sinkPad());
            checkLabels(settings.labels, *results);
            watchScene({MappedFrame(info, frame.get(), GST_MAP_READ).pixels(), picture},
                       state_.planner.restsOnThePast(*results, settings));
        }
        const redaction::Plan plan =
            state_.planner.plan(results ? &*results : nullptr, context.seconds, settings);
        if (plan.doubt)
            explain(*plan.doubt);
        const bool hides = plan.doubt || !plan.patches.empty() || settings.invert;
        if (results && !settings.keepsText && (hides || state_.textRemover.remembersTracks()) &&
            (redaction::hasText(*results) || !regionsWithText(frame.get()).empty())) {
            frame = writableFrame(std::move(frame));
            removeText(frame.get(), std::move(*results), picture, plan, settings);
        }
        if (!hides && frameFormat(storedInfo(info, frame.get())).scan == vision::Scan::Progressive)
            return frame;

        // Mapping copies the pixels if another buffer shares them.
        frame = writableFrame(std::move(frame));
        const MappedFrame mapped(info, frame.get(), GST_MAP_READWRITE);
        redaction::replaceSecondField(mapped.pixels());
        if (plan.doubt)
            hideAll(mapped.pixels(), picture, settings);
        else if (hides)
            hide(mapped.pixels(), picture, plan.patches, settings);
        return frame;
    }

    void removeText(GstBuffer *frame, vision::Results results, const vision::Rect &picture,
                    const redaction::Plan &plan, const redaction::RedactSettings &settings)
    {
        const redaction::Coverage hidden =
            plan.doubt ? redaction::Coverage{{0, 0, picture.width, picture.height}}
                       : whatIsHidden(picture, plan.patches, settings);
        const std::set<std::string> removed = state_.textRemover.remove(results, hidden, settings);
        if (!removed.empty())
            writeResults(frame, std::move(results), picture, srcPad());
        // Another element may have read text too, which only its region holds.
        for (GstVideoRegionOfInterestMeta *region : regionsWithText(frame)) {
            const vision::Box box{float(region->x) - float(picture.x),
                                  float(region->y) - float(picture.y), float(region->w),
                                  float(region->h)};
            removeOthersText(region, [&](const std::string &text) {
                return removed.contains(text) || redaction::touches(hidden, box, std::nullopt);
            });
        }
    }

    /// A mistake does not end a stream that is already running.
    const redaction::RedactSettings &settingsFor(const std::optional<vision::Results> &results)
    {
        if (!properties().takeChanged() && state_.settings)
            return *state_.settings;
        const Properties::Snapshot wanted = properties().snapshot();
        redaction::RedactSettings settings = redactSettings(Properties::asSettings(wanted));
        if (state_.settings && state_.stages) {
            try {
                const auto known = results.value_or(vision::Results{.stages = *state_.stages});
                redaction::requireReportable(settings.labels, known);
                redaction::requireLabelled(settings.labels, known);
            } catch (const Error &error) {
                properties().revert(wanted, state_.adopted);
                warn({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                      fmt::format("keeping the earlier settings: {}", error.what())});
                return *state_.settings;
            }
            // What it remembers was chosen for another purpose.
            if (settings.labels != state_.settings->labels ||
                settings.invert != state_.settings->invert) {
                state_.planner = {};
                state_.textRemover = {};
            }
        }
        state_.adopted = wanted;
        return state_.settings.emplace(std::move(settings));
    }

    void checkLabels(const std::vector<std::string> &labels, const vision::Results &results)
    {
        constexpr auto vocabulary = &vision::Stage::vocabulary;
        if (!state_.stages ||
            !std::ranges::equal(*state_.stages, results.stages, {}, vocabulary, vocabulary)) {
            redaction::requireReportable(labels, results);
            state_.stages = results.stages;
        }
        redaction::requireLabelled(labels, results);
    }

    void watchScene(const redaction::Glance &glance, bool isSkipped)
    {
        const bool isCut = state_.glance && glance.showsOtherSceneThan(*state_.glance);
        if (isCut)
            state_.planner.distrust();
        if (isCut || !isSkipped)
            state_.glance = glance;
    }

    /// Only where the user can do something about it.
    void explain(redaction::Doubt doubt)
    {
        const auto say = [&](std::string_view reason) {
            warnOnce(
                {ONNX_INFER_WARNING_NO_RESULTS, fmt::format("hiding whole frames: {}", reason)});
        };
        switch (doubt) {
        case redaction::Doubt::NoResults: say(lackOfResults(sinkPad()).text); break;
        case redaction::Doubt::NoLocator:
            say("no earlier model tells where things are; use a detector or a segmenter, and a "
                "decoder other than raw");
            break;
        case redaction::Doubt::SeenLongAgo:
            say("a model has not seen a whole frame for longer than hold-ms; infer more often, "
                "raise "
                "max-latency-ms where tiles take turns, or raise hold-ms");
            break;
        case redaction::Doubt::Unplaced:
            say("objects are too many, or their boxes make no sense; check the detector");
            break;
        case redaction::Doubt::NotSeenYet: break;
        }
    }

    State state_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorRedact = {
    .name = "tensorredact",
    .typeName = "GstTensorRedact",
    .longName = "Redactor",
    .classification = "Filter/Effect/Video",
    .description = "Blurs, pixelates or fills what models found, or all but that",
    .sinkCaps = plainVideoCaps,
    .srcCaps = plainVideoCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Redact); },
    .kind = kindOf<TensorRedact>(),
};

} // namespace onnxinfer::gst
