// Every setting, declared once. The elements' properties, the command's flags, the keys of a
// .modelinfo and of the server, the sharing of models and the manual's tables all come from here.
#pragma once

#include "engine/settings/setting.h"

#include <algorithm>
#include <cfloat>

namespace onnxinfer {
namespace table {

using enum Setting::Type;
using Option = Setting::Option;
using Owner = Setting::Owner;
using Path = Setting::Path;
using Separates = Setting::Separates;
using Verbs = Setting::Verbs;

constexpr int kLongestSide = 32768;
constexpr int kMostSamples = 1 << 24;
constexpr int kHourMs = 3'600'000;

// clang-format off
inline constexpr Option kColorOrders[] = {
    {"auto", "As the model or its family says, else RGB or grey"},
    {"rgb", "Red, green, blue"},
    {"bgr", "Blue, green, red"},
    {"gray", "Luma in every channel"},
};
inline constexpr Option kFits[] = {
    {"auto", "As the model or its family says, else letterbox"},
    {"letterbox", "Keep the aspect, centre and pad"},
    {"letterbox-top-left", "Keep the aspect, and pad right and below"},
    {"stretch", "Ignore the aspect"},
    {"crop", "Keep the aspect, and cut off the overhang"},
};
inline constexpr Option kResizes[] = {
    {"auto", "As the model or its family says, else bilinear"},
    {"bilinear", "From the four nearest pixels, as OpenCV does"},
    {"bilinear-antialias", "From all the pixels that shrink into one, as Pillow's BILINEAR"},
    {"bicubic-antialias", "As Pillow's BICUBIC"},
};
/// GStreamer's own, in its order.
inline constexpr Option kDirections[] = {
    {"identity"}, {"90r"}, {"180"}, {"90l"}, {"horiz"}, {"vert"}, {"ul-lr"}, {"ur-ll"}, {"auto"},
};
inline constexpr Option kRegions[] = {
    {"frame", "The whole frame"},
    {"objects", "Each object already found"},
    {"tiles", "Overlapping tiles, and the whole frame"},
};
inline constexpr Option kFeatures[] = {
    {"auto", "As the model says, or samples if its input has no room for more"},
    {"samples", "The samples themselves"},
    {"whisper", "Log-mel frames, as Whisper makes them"},
    {"kaldi", "Log-mel frames, as Kaldi's fbank makes them"},
};
inline constexpr Option kNormalizations[] = {
    {"auto", "As the model says, else none"},
    {"none", "Leave the values as they are"},
    {"mean", "Subtract the window's mean"},
    {"standard", "Subtract the window's mean, and divide by its standard deviation"},
};
inline constexpr Option kDevices[] = {
    {"auto", "The provider's device, or else a GPU where that is faster"},
    {"cpu", "CPU"},
    {"gpu", "GPU"},
    {"npu", "NPU"},
};
inline constexpr Option kPrecisions[] = {
    {"auto", "The model's own"},
    {"fp32", "float32"},
    {"fp16", "float16, on a GPU or an Arm processor that has it"},
    {"reduced", "The device's quickest 16-bit type, or else float32"},
    {"bf16", "bfloat16, on a processor that has it"},
};
inline constexpr Option kActivations[] = {
    {"auto", "As the graph shows"},
    {"none", "They are probabilities already"},
    {"sigmoid", "Each class or mask is true or false by itself"},
    {"softmax", "One class is true"},
};
inline constexpr Option kSuppressions[] = {
    {"auto", "As the family does, which is mostly within each class"},
    {"class", "A box yields only to one of its own class"},
    {"all", "A box yields to one of any class"},
};
inline constexpr Option kRedactStyles[] = {
    {"blur", "Blur past recognition"},
    {"pixelate", "A few large blocks"},
    {"fill", "One colour"},
};
inline constexpr Option kRedactShapes[] = {
    {"auto", "The mask that an object's own model gave it, or else its box"},
    {"box", "Always its box"},
    {"mask", "Its mask, even one that a later model made"},
};
inline constexpr Option kJsonLines[] = {
    {"frames", "Every frame"},
    {"inferred", "Frames that a model saw, and those with events"},
    {"events", "Only frames with events"},
};
inline constexpr Option kAnchorSpacings[] = {{"stride"}, {"even"}};
inline constexpr Option kCropRoundings[] = {{"down"}, {"even"}};
inline constexpr Option kGridRoundings[] = {{"up"}, {"down"}};
inline constexpr Option kBlankPlaces[] = {{"first"}, {"last"}};
inline constexpr Option kBoxEncodings[] = {{"xyxy"}, {"yxyx"}, {"xywh"}, {"cxcywh"}};
inline constexpr Option kBoxUnits[] = {{"pixels"}, {"normalized"}};
inline constexpr Option kPointUnits[] = {{"pixels"}, {"normalized"}, {"signed"}};
inline constexpr Option kFrameWindows[] = {{"povey"}, {"hann"}, {"hamming"}};
inline constexpr Option kOutputOrders[] = {{"rgb"}, {"bgr"}};

constexpr Setting limit(const char *name, int Limits::*value, const char *help,
                        int highest = INT32_MAX)
{
    return {.name = name, .owner = Owner::Infer, .type = Integer, .help = help,
            .lowest = 1, .highest = double(highest), .usual = double(Limits().*value),
            .changesWhilePlaying = false, .verbs = Verbs::All, .separates = Separates::Files,
            .limit = value};
}

inline constexpr Setting kSettings[] = {
    {.name = "color-order", .owner = Owner::Convert, .type = Choice,
     .help = "The order of the tensor's channels. Failing all else, RGB, or grey for one channel",
     .mayBeOpen = true, .choices = kColorOrders, .verbs = Verbs::OnPictures},
    {.name = "scale", .owner = Owner::Convert, .type = Number,
     .help = "A value is (pixel * scale - mean) / std. Unless set, 1/255, or 1 for a tensor of "
             "integers. For sound it multiplies the samples",
     .lowest = -FLT_MAX, .highest = FLT_MAX, .usual = 1.0 / 255, .verbs = Verbs::OnPictures},
    {.name = "mean", .owner = Owner::Convert, .type = Numbers,
     .help = "Subtracted after scale: one number, or one for each of the tensor's channels with "
             "commas. Unless set, 0, or 128 for int8 with no scale",
     .verbs = Verbs::OnPictures},
    {.name = "std", .owner = Owner::Convert, .type = Numbers,
     .help = "Divides last: one number, or one for each of the tensor's channels with commas. "
             "Unless set, 1",
     .verbs = Verbs::OnPictures},
    {.name = "fit", .owner = Owner::Convert, .type = Choice,
     .help = "How the picture is brought to the model's size. Failing all else, letterbox. A crop "
             "is about the centre",
     .mayBeOpen = true, .choices = kFits, .verbs = Verbs::OnPictures},
    {.name = "crop-fraction", .owner = Owner::Convert, .type = Number,
     .help = "With fit=crop, the share of the shorter side that is kept, such as 0.875; 0 is as "
             "the model says, else 1",
     .lowest = 0.01, .highest = 1, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "resize", .owner = Owner::Convert, .type = Choice,
     .help = "How pixels are interpolated. Failing all else, bilinear",
     .mayBeOpen = true, .choices = kResizes, .verbs = Verbs::OnPictures},
    {.name = "pad-value", .owner = Owner::Convert, .type = Number,
     .help = "The pixel value of a letterbox's padding, and of a margin beyond the frame",
     .highest = 255, .usual = 114, .verbs = Verbs::OnPictures},
    {.name = "width", .owner = Owner::Convert, .type = Integer,
     .help = "For a model of free size; 0 leaves it to short-side and long-side, or the model",
     .lowest = 1, .highest = kLongestSide, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "height", .owner = Owner::Convert, .type = Integer,
     .help = "For a model of free size; 0 leaves it to short-side and long-side, or the model",
     .lowest = 1, .highest = kLongestSide, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "short-side", .owner = Owner::Convert, .type = Integer,
     .help = "For a model of free size, the length of the shorter side; the other follows the "
             "picture. 0 is as the model says",
     .lowest = 1, .highest = kLongestSide, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "long-side", .owner = Owner::Convert, .type = Integer,
     .help = "For a model of free size, the most that the longer side may have. 0 is as the model "
             "says",
     .lowest = 1, .highest = kLongestSide, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "video-direction", .owner = Owner::Convert, .type = Choice,
     .help = "How to turn the picture for the model; auto follows the stream's tag. The video "
             "itself stays as it is",
     .usual = std::size(kDirections) - 1, .mayBeOpen = true, .choices = kDirections},
    {.name = "inference-interval", .owner = Owner::Convert, .type = Unsigned,
     .help = "Give the model every Nth frame; the others pass without results. With "
             "region=objects after tensortrack, it counts for each track by itself",
     .lowest = 1, .highest = UINT32_MAX, .usual = 1},
    {.name = "inference-rate", .owner = Owner::Convert, .type = Rate,
     .help = "Give the model at most this many frames a second of running time; 0/1 is no limit. A "
             "frame must pass both this and inference-interval"},
    {.name = "region", .owner = Owner::Convert, .type = Choice,
     .help = "What the model looks at: the whole frame, each object that was found so far, or "
             "overlapping tiles and the whole frame",
     .choices = kRegions},
    {.name = "region-labels", .owner = Owner::Convert, .type = List,
     .help = "With region=objects, only those with these labels, such as person,car; unless set, "
             "all. A name that no earlier model reports gives a warning"},
    {.name = "region-margin", .owner = Owner::Convert, .type = Number,
     .help = "With region=objects, the crop is the object's box times this, such as 1.25; 0 is as "
             "the model's family says, else 1",
     .lowest = 0.1, .highest = 10, .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "tile-size", .owner = Owner::Convert, .type = Integer,
     .help = "With region=tiles, a tile's longer side in the frame's pixels; 0 is the model's own",
     .lowest = 16, .highest = kLongestSide, .mayBeOpen = true},
    {.name = "tile-overlap", .owner = Owner::Convert, .type = Number,
     .help = "With region=tiles, the least share of a tile that its neighbour also has",
     .highest = 0.9, .usual = 0.2},
    {.name = "area", .owner = Owner::Convert, .type = Numbers,
     .help = "The part to look at, as x,y,w,h in fractions of the upright frame; unless set, all"},
    {.name = "sample-rate", .owner = Owner::Convert, .type = Integer,
     .help = "The rate in Hz at which the model takes sound; 0 is as the model says",
     .lowest = 1000, .highest = 384'000, .mayBeOpen = true},
    {.name = "window", .owner = Owner::Convert, .type = Integer,
     .help = "The samples that each result is about, at sample-rate; 0 is as the model says",
     .lowest = 1, .highest = kMostSamples, .mayBeOpen = true},
    {.name = "hop", .owner = Owner::Convert, .type = Integer,
     .help = "The samples from one window's start to the next; 0 is as the model says, else a "
             "window",
     .lowest = 1, .highest = kMostSamples, .mayBeOpen = true},
    {.name = "context", .owner = Owner::Convert, .type = Integer,
     .help = "The earlier samples that the model gets before each window; -1 is as the model "
             "says, else none",
     .highest = kMostSamples, .usual = -1, .mayBeOpen = true},
    {.name = "features", .owner = Owner::Convert, .type = Choice,
     .help = "What the model gets of a window of sound",
     .mayBeOpen = true, .choices = kFeatures},
    {.name = "normalize", .owner = Owner::Convert, .type = Choice,
     .help = "How each window of sound is levelled by its own values, for each mel bin apart",
     .mayBeOpen = true, .choices = kNormalizations},

    {.name = "model", .owner = Owner::Infer, .type = Text,
     .help = "The ONNX file. Set while playing, it loads aside and takes over between two frames",
     .isModelInfoKey = false, .path = Path::Always},
    {.name = "model-name", .owner = Owner::Infer, .type = Text,
     .help = "What results call the model; unless set, its file's name without the suffix",
     .verbs = Verbs::OnPictures},
    {.name = "modelinfo", .owner = Owner::Infer, .type = Text,
     .help = "The model's .modelinfo file. Unlike one that is only found beside the model, it may "
             "raise limits and name files anywhere",
     .verbs = Verbs::All, .isModelInfoKey = false, .path = Path::Always},
    {.name = "device", .owner = Owner::Infer, .type = Choice,
     .help = "Where the model runs. Auto takes the provider's device, or else a real GPU where a "
             "trial finds it faster",
     .mayBeOpen = true, .choices = kDevices, .changesWhilePlaying = false, .verbs = Verbs::All,
     .separates = Separates::Devices},
    {.name = "device-index", .owner = Owner::Infer, .type = Integer,
     .help = "Which GPU, as vulkaninfo numbers them; -1 is the likeliest to be fastest",
     .usual = -1, .mayBeOpen = true, .changesWhilePlaying = false, .verbs = Verbs::All,
     .separates = Separates::Devices},
    {.name = "provider", .owner = Owner::Infer, .type = Text,
     .help = "What drives the device: vulkan (a GPU's default), qnn, vsinpu, vsinpu-legacy, "
             "tidl, openvino, ort-cpu, cuda, tensorrt, or the path of a plugin of ONNX "
             "Runtime",
     .changesWhilePlaying = false, .verbs = Verbs::All, .allowedInFiles = "^[a-z-]*$",
     .path = Path::WithSlash, .separates = Separates::Devices},
    {.name = "provider-options", .owner = Owner::Infer, .type = Text,
     .help = "The provider's options, as key=value,key=value",
     .changesWhilePlaying = false, .verbs = Verbs::All,
     .allowedInFiles = "^(\\s*(artifacts_folder|core_number|priority|device_type|soc_model|htp_arch|"
                 "htp_performance_mode|vtcm_mb|trt_fp16_enable)\\s*=[^,;=]*[,;]?)*$",
     .separates = Separates::Devices},
    {.name = "runtime-library", .owner = Owner::Infer, .type = Text,
     .help = "The path of the vendor's libonnxruntime.so, where it is in no usual place",
     .changesWhilePlaying = false, .verbs = Verbs::All, .allowedInFiles = "^$", .path = Path::WithSlash,
     .separates = Separates::Devices},
    {.name = "precision", .owner = Owner::Infer, .type = Choice,
     .help = "What layers multiply. Reduced is the device's quickest 16-bit type. A device that "
             "lacks the type uses float32. Auto never lowers the precision",
     .mayBeOpen = true, .choices = kPrecisions, .changesWhilePlaying = false, .verbs = Verbs::All,
     .separates = Separates::Plans},
    {.name = "fallback", .owner = Owner::Infer, .type = Flag,
     .help = "Whether the CPU takes over, with a warning, if the device is missing, runs out of "
             "memory or fails. If not, that is an error",
     .usual = 1, .changesWhilePlaying = false, .verbs = Verbs::All,
     .separates = Separates::Devices},
    {.name = "threads", .owner = Owner::Infer, .type = Integer,
     .help = "The most threads to infer on, over all frames; 0 is all",
     .changesWhilePlaying = false, .verbs = Verbs::All},
    {.name = "feedback", .owner = Owner::Infer, .type = Text,
     .help = "Outputs that become inputs of the next buffer, as output:input pairs such as "
             "hn:h0,cn:c0. A flush or a new stream resets them",
     .changesWhilePlaying = false, .verbs = Verbs::OnPictures},
    {.name = "reuse", .owner = Owner::Infer, .type = Flag,
     .help = "Whether to compute only what has changed since earlier frames. It saves most of a "
             "fixed camera's time, takes memory, and moves results a little"},
    {.name = "max-latency-ms", .owner = Owner::Infer, .type = Integer,
     .help = "Frames leave within this time, without a result if need be; 0 infers every frame",
     .highest = kHourMs},
    {.name = "batch-size", .owner = Owner::Infer, .type = Integer,
     .help = "The most frames or crops, of all streams with this model, to run as one",
     .lowest = 1, .highest = 256, .usual = 1},
    {.name = "batch-timeout-ms", .owner = Owner::Infer, .type = Integer,
     .help = "The longest that a frame waits for its batch to fill",
     .highest = kHourMs, .usual = 20},
    limit("max-model-mb", &Limits::modelMb,
          "The largest model in MiB, external weights included. The file itself has protobuf's "
          "limit of 2 GiB"),
    limit("max-tensor-mb", &Limits::tensorMb, "The largest tensor, or buffer of them, in MiB"),
    limit("max-memory-mb", &Limits::memoryMb,
          "The most MiB for a model's weights, packed weights and working memory, for all the "
          "streams that share it. The machine's memory bounds them too"),
    limit("max-nodes", &Limits::nodes,
          "The most nodes in a model, with its functions written out", 100'000'000),
    limit("max-subgraph-depth", &Limits::subgraphDepth,
          "How deeply subgraphs and function calls may nest", kDeepestNesting),
    limit("max-loop-trips", &Limits::loopTrips,
          "The most trips of all of a model's loops in one run. A loop that is sure to pass it is "
          "refused before it starts"),

    // Its choices are the families, which engine/vision knows.
    {.name = "decoder", .owner = Owner::Decode, .type = Text,
     .help = "The model's family, which says how to read its outputs. Auto recognises it, or names "
             "the nearest",
     .mayBeOpen = true, .verbs = Verbs::OnPictures},
    {.name = "custom-decoder", .owner = Owner::Decode, .type = Text,
     .help = "In place of decoder, the name of one that the application has registered with "
             "onnx_infer_register_decoder()",
     .verbs = Verbs::OnPictures},
    {.name = "labels-file", .owner = Owner::Decode, .type = Text,
     .help = "The names of the classes: one a line, numbered, or in YAML, JSON, CSV or pbtxt; at "
             "most 4 MiB. The count must fit the model",
     .verbs = Verbs::OnPictures, .path = Path::Always},
    {.name = "keep-labels", .owner = Owner::Decode, .type = List,
     .help = "Report only these classes, such as person,car; unless set, all. It applies "
             "before max-detections",
     .verbs = Verbs::OnPictures},
    {.name = "threshold", .owner = Owner::Decode, .type = Number,
     .help = "The lowest score to report; a negative number is the family's default",
     .highest = 1, .usual = -1, .mayBeOpen = true, .isOpenIfNegative = true,
     .verbs = Verbs::OnPictures},
    {.name = "thresholds", .owner = Owner::Decode, .type = List,
     .help = "In place of threshold for single labels, such as person=0.6,car=0.3",
     .verbs = Verbs::OnPictures},
    {.name = "activation", .owner = Owner::Decode, .type = Choice,
     .help = "What the model's scores still need. With sigmoid, every class or mask over the "
             "threshold is reported",
     .mayBeOpen = true, .choices = kActivations, .verbs = Verbs::OnPictures},
    {.name = "suppress", .owner = Owner::Decode, .type = Choice,
     .help = "Among which boxes iou-threshold holds",
     .mayBeOpen = true, .choices = kSuppressions, .verbs = Verbs::OnPictures},
    {.name = "iou-threshold", .owner = Owner::Decode, .type = Number,
     .help = "Of two boxes that overlap more than this, the worse goes; a negative number is the "
             "family's default",
     .highest = 1, .usual = -1, .mayBeOpen = true, .isOpenIfNegative = true,
     .verbs = Verbs::OnPictures},
    {.name = "max-detections", .owner = Owner::Decode, .type = Integer,
     .help = "The most objects or classes to report for a frame or a crop; a negative number is "
             "the family's default",
     .usual = -1, .mayBeOpen = true, .isOpenIfNegative = true,
     .verbs = Verbs::OnPictures},

    {.name = "max-lost-ms", .owner = Owner::Track, .type = Unsigned,
     .help = "How long an object that is no longer found keeps its id. One that left the frame "
             "loses it at once, unless it has an embedding",
     .highest = UINT32_MAX, .usual = 2000, .isModelInfoKey = false},
    {.name = "confident-score", .owner = Owner::Track, .type = Number,
     .help = "Objects that score at least this have the first pick of the tracks",
     .highest = 1, .usual = 0.5, .isModelInfoKey = false},
    {.name = "predict", .owner = Owner::Track, .type = Flag,
     .help = "Add predicted boxes where a model skipped the frame, briefly missed an object, or "
             "scored it under the threshold",
     .usual = 1, .isModelInfoKey = false},
    {.name = "confirm-ms", .owner = Owner::Track, .type = Unsigned,
     .help = "How long a new track must be seen until it is no longer tentative. One that scores "
             "under confident-score takes longer; 0 confirms all at once",
     .highest = kHourMs, .usual = 150, .isModelInfoKey = false},
    {.name = "still-ms", .owner = Owner::Track, .type = Unsigned,
     .help = "How long an object must stay in its place to be stationary",
     .highest = UINT32_MAX, .usual = 3000, .isModelInfoKey = false},

    {.name = "rules", .owner = Owner::Events, .type = Text,
     .help = "A key file of lines, zones and masks. It is read again when it changes",
     .isModelInfoKey = false, .path = Path::Always},

    {.name = "redact-labels", .owner = Owner::Redact, .type = List,
     .help = "The objects to hide, such as face,plate; unless set, all, and a matte",
     .property = "labels", .isModelInfoKey = false},
    {.name = "redact-style", .owner = Owner::Redact, .type = Choice,
     .help = "How they are hidden",
     .property = "style", .choices = kRedactStyles, .isModelInfoKey = false},
    {.name = "redact-invert", .owner = Owner::Redact, .type = Flag,
     .help = "Whether to hide everything but them",
     .property = "invert", .isModelInfoKey = false},
    {.name = "redact-shape", .owner = Owner::Redact, .type = Choice,
     .help = "What of an object is hidden. Auto takes a mask that its detector gave it, or with invert any mask",
     .property = "shape", .mayBeOpen = true, .choices = kRedactShapes, .isModelInfoKey = false},
    {.name = "redact-margin", .owner = Owner::Redact, .type = Number,
     .help = "How much more is hidden on each side, as a share of the object's size. It has no "
             "effect with invert",
     .property = "margin", .highest = 2, .usual = 0.15, .isModelInfoKey = false},
    {.name = "redact-hold-ms", .owner = Owner::Redact, .type = Unsigned,
     .help = "How long an object stays hidden once a model misses it, and the longest that results "
             "serve for the frames that a model skips",
     .property = "hold-ms", .highest = kHourMs, .usual = 1000, .isModelInfoKey = false},
    {.name = "redact-color", .owner = Owner::Redact, .type = Unsigned,
     .help = "With style=fill, the colour as 0xRRGGBB",
     .property = "color", .highest = 0xffffff, .isModelInfoKey = false},
    {.name = "redact-keep-text", .owner = Owner::Redact, .type = Flag,
     .help = "Whether text that a model has read in what is hidden stays in the results",
     .property = "keep-text", .isModelInfoKey = false},

    {.name = "tags", .owner = Owner::Overlay, .type = Flag,
     .help = "Whether objects get a tag with their id, label and score",
     .usual = 1, .isModelInfoKey = false},
    {.name = "text-size", .owner = Owner::Overlay, .type = Integer,
     .help = "The height of text in pixels; 0 follows the frame",
     .lowest = 1, .highest = 512, .mayBeOpen = true, .isModelInfoKey = false},
    {.name = "trails", .owner = Owner::Overlay, .type = Flag,
     .help = "Whether to draw the path that each track has lately taken",
     .isModelInfoKey = false},

    {.name = "lines", .owner = Owner::Json, .type = Choice,
     .help = "Which frames get a line. One with events always does",
     .choices = kJsonLines, .isModelInfoKey = false},
    {.name = "omit", .owner = Owner::Json, .type = List,
     .help = "Keys to leave out, such as embedding,mask",
     .isModelInfoKey = false},

    {"labels", Owner::Head, List},
    {"output", Owner::Head, Text},
    {.name = "background", .owner = Owner::Head, .type = Integer, .lowest = -1},
    {.name = "class-count", .owner = Owner::Head, .type = Integer, .lowest = 1, .highest = 1 << 20},
    // Detectors.
    {"strides", Owner::Head, Numbers},
    {"anchors", Owner::Head, Text},
    {.name = "cell-offset", .owner = Owner::Head, .type = Number, .highest = 1},
    {.name = "anchor-spacing", .owner = Owner::Head, .type = Choice, .choices = kAnchorSpacings},
    {.name = "grid-rounding", .owner = Owner::Head, .type = Choice, .choices = kGridRoundings},
    {"anchor-clip", Owner::Head, Flag},
    {"variances", Owner::Head, Numbers},
    {"offset-encoding", Owner::Head, Text},
    {.name = "box-encoding", .owner = Owner::Head, .type = Choice, .choices = kBoxEncodings},
    {.name = "box-units", .owner = Owner::Head, .type = Choice, .choices = kBoxUnits},
    {.name = "bins", .owner = Owner::Head, .type = Integer, .lowest = 2, .highest = 1024},
    {"keypoint-shape", Owner::Head, Numbers},
    {"columns", Owner::Head, List},
    // Keypoints, masks and text.
    {"offsets-output", Owner::Head, Text},
    {"mask-output", Owner::Head, Text},
    {.name = "mask-threshold", .owner = Owner::Head, .type = Number, .highest = 1},
    {"point-format", Owner::Head, Text},
    {.name = "point-units", .owner = Owner::Head, .type = Choice, .choices = kPointUnits},
    {.name = "unclip-ratio", .owner = Owner::Head, .type = Number, .highest = 10, .usual = 1.5},
    {.name = "blank", .owner = Owner::Head, .type = Choice, .choices = kBlankPlaces},
    {"steps-last", Owner::Head, Flag},
    // Sound.
    {.name = "mel-bins", .owner = Owner::Head, .type = Integer, .lowest = 4, .highest = 256},
    {.name = "frame-window", .owner = Owner::Head, .type = Choice, .choices = kFrameWindows},
    // Pictures.
    {.name = "antialias-beyond", .owner = Owner::Head, .type = Number, .lowest = 1},
    {.name = "crop-rounding", .owner = Owner::Head, .type = Choice, .choices = kCropRoundings},
    {.name = "output-color-order", .owner = Owner::Head, .type = Choice, .choices = kOutputOrders},
    {"output-mean", Owner::Head, Numbers},
    {.name = "output-scale", .owner = Owner::Head, .type = Number, .lowest = FLT_MIN,
     .highest = FLT_MAX, .usual = 1},
    {"output-std", Owner::Head, Numbers},
};
// clang-format on

} // namespace table

using table::kSettings;

/// Null if there is none.
constexpr const Setting *findSetting(std::string_view name)
{
    const auto *found = std::ranges::find(kSettings, name, &Setting::name);
    return found != std::end(kSettings) ? found : nullptr;
}

/// A setting of one of these types, or of any if there are none. A name that the table lacks, or
/// has with another type, does not compile.
template <Setting::Type... Types>
class Key {
public:
    consteval Key(const char *name) : setting_(*findSetting(name))
    {
        if (sizeof...(Types) > 0 && ((setting_.type != Types) && ...))
            throw "the setting has another type";
    }
    constexpr Key(const Setting &setting) : setting_(setting) {}

    constexpr const Setting &operator*() const { return setting_; }
    constexpr const Setting *operator->() const { return &setting_; }

private:
    const Setting &setting_;
};

} // namespace onnxinfer
