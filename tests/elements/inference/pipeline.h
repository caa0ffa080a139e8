// Launch lines under test, and small models whose answers are known.
#pragma once

#include "engine/base/tensor.h"
#include "gst/core/handles.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <gst/check/gstharness.h>
#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <map>

namespace onnxinfer::gst {

using Json = nlohmann::json;
using HarnessPtr = Handle<GstHarness, gst_harness_teardown>;
using SamplePtr = MiniObjectPtr<GstSample>;

/// An appsrc called "in" and an appsink called "out", where the line has them.
class Pipeline {
public:
    explicit Pipeline(const std::string &line);
    ~Pipeline();

    GstElement *get() const { return pipeline_.get(); }
    /// The pipeline keeps it alive.
    GstElement *element(const char *name) const;
    void set(const char *name, const char *property, const std::string &value) const;

    /// Returns whether the state was reached.
    bool setState(GstState state) const;
    void setCaps(const std::string &caps) const;
    void push(BufferPtr buffer) const;
    /// Null at the end of the stream.
    SamplePtr pull() const;
    Json pullLine() const;

    /// Plays to the end or an error, stops, and returns the lines that "out" got, if it gets JSON.
    Json run();
    /// The same, without starting or stopping.
    Json finish();

    /// Calls `watch` for whatever passes a pad, until the pipeline goes.
    void probe(const char *name, const char *pad, GstPadProbeType type,
               std::function<void(GstPadProbeInfo *)> watch) const;

    /// The numbers in an onnxinfer's `stats`.
    std::map<std::string, double> stats(const char *name) const;
    /// Reads the bus, and returns whether a warning so far has `word` in it.
    bool hasWarned(std::string_view word = "");

    /// What came on the bus by the end of run() or finish(). Element messages are serialised.
    std::vector<std::string> errors, warnings, notices;

private:
    bool readBus(GstClockTime patience);

    ObjectPtr<GstElement> pipeline_;
};

/// The models are files in a scratch folder, and their paths are quoted for a launch line.
class Models {
public:
    /// Gives back its inputs, which are called x0, x1, ..., as y0, y1, ...
    std::string echo(const std::vector<TensorType> &types) const;
    /// Scores the classes 0, 1 and 2 by how red, green and blue the picture is.
    std::string colours(int64_t width = 32, int64_t height = 32,
                        const std::string &name = "colours") const;
    /// The same at any size that is even, which the file does not declare.
    std::string coloursOfEvenSize() const;
    /// The same, after a loop of which each turn takes a fraction of a millisecond.
    std::string slow(int turns = 50) const;
    /// The same, but its run on a red picture takes minutes.
    std::string stuckOnRed() const;
    /// A YOLOX of 64x64 pixels and two classes. It finds class 0 in the top left quarter of any
    /// picture, and class 1 in the bottom right one.
    std::string quarters() const;
    std::string file(std::string_view name, std::string_view contents) const;

private:
    test::ScratchFolder folder_;
};

/// tensorconvert, with nothing left for it to guess.
inline const std::string kConvert =
    "tensorconvert name=convert color-order=rgb scale=1 fit=stretch";
inline const std::string kJsonSink = "tensorjson ! appsink name=out sync=false";

std::string quoted(const std::filesystem::path &file);
/// `frames` of one colour, ten a second.
std::string testVideo(int frames, std::string_view colour = "red");

BufferPtr bufferOf(std::span<const std::byte> bytes);
/// RGB with no padding, so `width` is a multiple of 4, and with one channel full.
BufferPtr solidFrame(int width, int height, int channel, GstClockTime pts = 0);
std::string rgbCaps(int width, int height);

template <typename T>
std::vector<T> valuesOf(GstBuffer *buffer)
{
    std::vector<T> values(gst_buffer_get_size(buffer) / sizeof(T));
    if (!values.empty())
        gst_buffer_extract(buffer, 0, values.data(), values.size() * sizeof(T));
    return values;
}

/// Whether the caps that reach a harness's sink have these `fields`, among others.
::testing::AssertionResult outputHas(const HarnessPtr &harness, const std::string &fields);

/// The value at a JSON pointer in each line.
Json column(const Json &lines, const char *pointer);

} // namespace onnxinfer::gst
