// The C++ half of an element with one sink pad and one source pad.
#pragma once

#include "gst/core/handles.h"
#include "gst/core/warning.h"
#include "gst/elements/properties.h"

#include <atomic>
#include <functional>
#include <set>
#include <vector>

namespace onnxinfer::gst {

class Element;

/// Everything that GObject needs to know about one of our elements. It must outlive the type.
struct ElementDefinition {
    const char *name;     ///< In launch lines; also its debug category.
    const char *typeName; ///< Of the GType.
    const char *longName;
    const char *classification;
    const char *description;
    CapsPtr (*sinkCaps)();
    CapsPtr (*srcCaps)();
    /// May be null.
    std::vector<GParamSpec *> (*properties)();
    std::unique_ptr<Element> (*create)(GstElement *element);
    /// May be null. The element implements the interface through its properties alone.
    GType (*interface)();
};

bool registerElement(GstPlugin *plugin, const ElementDefinition &definition);

/// The boundary between C and C++. Any virtual method may throw: the exception becomes the
/// element's one bus error, after which it takes no more buffers, and passes no end of stream on,
/// until it is flushed or restarted.
class Element {
public:
    explicit Element(GstElement *element);
    virtual ~Element() = default;
    Element(const Element &) = delete;
    Element &operator=(const Element &) = delete;

protected:
    /// NULL -> READY.
    virtual void open() {}
    /// READY -> NULL.
    virtual void close() {}
    /// READY -> PAUSED, before data flows.
    virtual void start() {}
    /// PAUSED -> READY, after data has stopped.
    virtual void stop() {}
    /// The source pad is being activated or deactivated: the place to start and stop its task.
    virtual void activateSource(bool /*active*/) {}

    virtual GstFlowReturn chain(BufferPtr buffer) = 0;
    /// These four default to GStreamer's handling, which forwards most things.
    virtual bool sinkEvent(EventPtr event);
    virtual bool srcEvent(EventPtr event);
    virtual bool sinkQuery(GstQuery *query);
    virtual bool srcQuery(GstQuery *query);

    /// Gives the value of a property that cannot be written. Any thread may ask.
    virtual void readProperty(std::string_view /*name*/, GValue * /*value*/) {}

    GstElement *element() const { return element_; }
    GstPad *sinkPad() const { return sinkPad_; }
    GstPad *srcPad() const { return srcPad_; }
    Properties &properties() { return properties_; }

    /// For an element whose frames leave as they came: its neighbours agree on caps and memory.
    void passNegotiationThrough();

    /// Nothing if upstream cannot tell yet.
    std::optional<bool> isUpstreamLive() const;

    GstFlowReturn push(BufferPtr buffer) { return gst_pad_push(srcPad_, buffer.release()); }
    bool push(EventPtr event) { return gst_pad_push_event(srcPad_, event.release()); }
    /// Sends `caps` unless downstream has them. Throws, ending with `remedy`, if it refuses them.
    /// Returns false if the pad is flushing.
    bool pushCaps(GstCaps *caps, std::string_view remedy = "remove or correct the caps filter");

    /// To the element's debug category, at the level INFO.
    void inform(const std::string &message) const;
    void warn(const Warning &warning);
    /// Says each message once between two starts. Only for the streaming thread.
    void warnOnce(const Warning &warning);
    /// Runs `action` and returns true, or turns its exception into the bus error and returns false.
    bool guard(const std::function<void()> &action) noexcept;
    bool failed() const { return failed_; }

private:
    friend struct ElementGlue;

    GstElement *element_; // Owns this object and both pads.
    GstPad *sinkPad_;
    GstPad *srcPad_;
    GstDebugCategory *category_;
    Properties properties_;
    std::atomic<bool> failed_ = false;
    std::set<std::string> warned_;
};

/// For ElementDefinition::create.
template <typename T>
std::unique_ptr<Element> createElement(GstElement *element)
{
    return std::make_unique<T>(element);
}

} // namespace onnxinfer::gst
