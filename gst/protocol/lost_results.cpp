#include "gst/protocol/lost_results.h"

#include "gst/core/neighbours.h"

#include <fmt/ranges.h>
#include <gst/video/video.h>

#include <algorithm>

namespace onnxinfer::gst {
namespace {

constexpr const char *kFindingsQuery = "onnxinfer-findings";

bool keepsResults(GstElement *element)
{
    constexpr std::string_view keepers[] = {
        "capsfilter",        "clocksync",      "concat",       "funnel",
        "identity",          "input-selector", "multiqueue",   "onnxinfer",
        "output-selector",   "queue",          "queue2",       "tee",
        "tensorconvert",     "tensordecode",   "tensorevents", "tensoroverlay",
        "tensorredact",      "tensortrack",    "valve",        "videoconvert",
        "videoconvertscale", "videorate",      "videoscale"};
    constexpr std::string_view keepersFrom128[] = {"compositor", "videobox", "videocrop",
                                                   "videoflip"};
    guint major = 0, minor = 0, micro = 0, nano = 0;
    gst_version(&major, &minor, &micro, &nano);
    const std::string_view factory = factoryNameOf(element);
    return GST_IS_BIN(element) || std::ranges::count(keepers, factory) > 0 ||
           (minor >= 28 && std::ranges::count(keepersFrom128, factory) > 0);
}

bool mixesVideos(GstElement *element)
{
    return GST_IS_VIDEO_AGGREGATOR(element) &&
           collect<GstPad>(gst_element_iterate_sink_pads(element)).size() > 1;
}

void requireNoneLostSince(GstPad *sinkPad, std::initializer_list<std::string_view> factories)
{
    walk(sinkPad, [&](const Neighbour &earlier) {
        const std::string_view factory = factoryNameOf(earlier.element);
        if (factory != "tensordecode" ||
            !gst_pad_query(earlier.pad, namedQuery(kFindingsQuery).get()))
            return std::ranges::count(factories, factory) > 0;
        std::vector<std::string> suspects;
        for (GstElement *element : earlier.between) {
            if (!keepsResults(element))
                suspects.insert(suspects.begin(), StringPtr(gst_element_get_name(element)).get());
        }
        require(suspects.empty(),
                "the results of {} are dropped on the way here, by {}; move that before "
                "tensorconvert, or after the elements that draw, track and write the results",
                StringPtr(gst_element_get_name(earlier.element)).get(),
                fmt::format("{}", fmt::join(suspects, " or ")));
        return true;
    });
}

} // namespace

void requireNoneLost(GstPad *sinkPad)
{
    requireNoneLostSince(sinkPad, {});
}

void requireNoneLostBetween(GstPad *sinkPad, GstPad *srcPad)
{
    if (leadsToAny(srcPad, {"appsink", "tensorevents", "tensorjson", "tensoroverlay",
                            "tensorredact", "tensortrack"}))
        requireNoneLostSince(sinkPad, {"tee", "tensoroverlay"});
}

void requireNoneRecut(GstPad *sinkPad)
{
    walk(sinkPad, [](const Neighbour &earlier) {
        const std::string_view factory = factoryNameOf(earlier.element);
        require(factory != "tensordecode",
                "the sound is cut anew here, so the results of {} would be lost; give each model "
                "of sound its own branch of a tee",
                StringPtr(gst_element_get_name(earlier.element)).get());
        return factory == "tee";
    });
}

Warning lackOfResults(GstPad *sinkPad)
{
    requireNoneLost(sinkPad);
    return {ONNX_INFER_WARNING_NO_RESULTS,
            "a frame came without results; put tensordecode before this element"};
}

void requireNoneMixedIn(GstPad *sinkPad)
{
    walk(sinkPad, [](const Neighbour &earlier) {
        if (factoryNameOf(earlier.element) != "tensordecode")
            return false;
        if (const auto mixer = std::ranges::find_if(earlier.between, mixesVideos);
            mixer != earlier.between.end()) {
            fail("{} mixes in video that no model may have seen; put this element before it, on "
                 "each input",
                 StringPtr(gst_element_get_name(*mixer)).get());
        }
        return false;
    });
}

bool areCandidatesWanted(GstPad *srcPad)
{
    return leadsToAny(srcPad, {"tensorredact", "tensortrack"});
}

bool isFindingsQuery(GstQuery *query)
{
    return isQueryNamed(query, kFindingsQuery);
}

} // namespace onnxinfer::gst
