// Gives recorded detections to the elements of a launch line, as tensordecode would, and tells how
// long they took. The first element must be called "in".
//
//   replay LINE WIDTH HEIGHT RATE THRESHOLD < rows of "frame x y w h score", from frame 0
#include "engine/vision/decode/decoder.h"
#include "gst/core/handles.h"
#include "gst/library/metas/results_meta.h"

#include <fmt/core.h>

#include <ctime>
#include <iostream>

namespace {

using namespace onnxinfer;

std::vector<vision::Results> readFrames(const vision::Rect &picture, float threshold)
{
    const vision::Results empty{.inferred = true, .stages = {{"recorded", true}}};
    std::vector<vision::Results> frames;
    vision::Object object{.kind = {.model = "recorded", .label = "person", .stage = 0}};
    vision::Box &box = object.box;
    for (size_t frame = 0;
         std::cin >> frame >> box.x >> box.y >> box.w >> box.h >> object.kind.score;) {
        frames.resize(std::max(frames.size(), frame + 1), empty);
        vision::Results &results = frames[frame];
        object.id = int(results.objects.size());
        if (clip(object, picture) && object.kind.score >= vision::candidateThreshold(threshold))
            (object.kind.score >= threshold ? results.objects : results.candidates)
                .push_back(object);
    }
    return frames;
}

void replay(const char *line, const vision::Rect &picture, int rate, float threshold)
{
    const gst::ObjectPtr<GstElement> pipeline(
        gst_parse_launch_full(line, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, nullptr));
    require(pipeline != nullptr, "'{}' is no launch line", line);
    const gst::ObjectPtr<GstElement> first(gst_bin_get_by_name(GST_BIN(pipeline.get()), "in"));
    const gst::ObjectPtr<GstPad> pad(gst_element_get_static_pad(first.get(), "sink"));
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);

    const gst::CapsPtr caps(gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, picture.width,
                                                "height", G_TYPE_INT, picture.height, nullptr));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    for (GstEvent *event : {gst_event_new_stream_start("recorded"), gst_event_new_caps(caps.get()),
                            gst_event_new_segment(&segment)})
        gst_pad_send_event(pad.get(), event);

    std::vector<vision::Results> frames = readFrames(picture, threshold);
    std::clock_t spent = 0;
    for (size_t i = 0; i < frames.size(); ++i) {
        GstBuffer *frame = gst_buffer_new();
        GST_BUFFER_PTS(frame) = i * GST_SECOND / rate;
        gst::writeResults(frame, std::move(frames[i]), picture);
        const std::clock_t start = std::clock();
        require(gst_pad_chain(pad.get(), frame) == GST_FLOW_OK, "frame {} was refused", i);
        spent += std::clock() - start;
    }
    gst_pad_send_event(pad.get(), gst_event_new_eos());
    gst_element_set_state(pipeline.get(), GST_STATE_NULL);
    fmt::print(stderr, "{:.4f} ms a frame\n",
               1000.0 * double(spent) / CLOCKS_PER_SEC / double(frames.size()));
}

} // namespace

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    try {
        require(argc == 6, "usage: replay LINE WIDTH HEIGHT RATE THRESHOLD");
        replay(argv[1], {0, 0, std::stoi(argv[2]), std::stoi(argv[3])}, std::stoi(argv[4]),
               std::stof(argv[5]));
    } catch (const std::exception &error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
