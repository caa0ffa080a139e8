// The C++ half of an element with one sink pad and one source pad. A class derives from
// TransformElement if that will do, and otherwise from ChainElement.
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

/// What an element's C++ base class needs of its GType.
struct ElementKind {
    GType (*parentType)();
    /// May be null.
    void (*initClass)(void *klass);
    std::unique_ptr<Element> (*create)(GstElement *element);
};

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
    ElementKind kind;
    /// May be null. The element implements the interface through its properties alone.
    GType (*interface)();
};

bool registerElement(GstPlugin *plugin, const ElementDefinition &definition);

/// The boundary between C and C++. Any virtual method may throw: the exception becomes the
/// element's one bus error, after which it takes no more buffers, and passes no end of stream on,
/// until it is flushed or restarted.
class Element {
public:
    /// `element` has its pads.
    explicit Element(GstElement *element);
    virtual ~Element() = default;
    Element(const Element &) = delete;
    Element &operator=(const Element &) = delete;

protected:
    /// Upstream answers GST_FLOW_ERROR with a second, vaguer error ("Internal data stream error"),
    /// and both that and GST_FLOW_EOS with an end of stream. With this, it only stops.
    static constexpr GstFlowReturn kFlowAfterOwnError = GST_FLOW_FLUSHING;

    /// For the functions that C calls.
    static Element &of(void *object);

    /// NULL -> READY.
    virtual void open() {}
    /// READY -> NULL.
    virtual void close() {}
    /// READY -> PAUSED, before data flows.
    virtual void start() {}
    /// PAUSED -> READY, after data has stopped.
    virtual void stop() {}

    /// Gives the value of a property that cannot be written. Any thread may ask.
    virtual void readProperty(std::string_view /*name*/, GValue * /*value*/) {}

    GstElement *element() const { return element_; }
    GstPad *sinkPad() const { return sinkPad_; }
    GstPad *srcPad() const { return srcPad_; }
    Properties &properties() { return properties_; }

    /// Nothing if upstream cannot tell yet.
    std::optional<bool> isUpstreamLive() const;

    /// To the element's debug category, at the level INFO.
    void inform(const std::string &message) const;
    void warn(const Warning &warning);
    /// Says each message once between two starts. Only for the streaming thread.
    void warnOnce(const Warning &warning);
    /// Runs `action` and returns true, or turns its exception into the bus error and returns false.
    bool guard(const std::function<void()> &action) noexcept;
    bool failed() const { return failed_; }
    /// For each buffer and event that comes, before it is handled.
    void note(GstBuffer *buffer) const;
    void note(GstPad *pad, GstEvent *event);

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

/// For ElementDefinition::kind.
template <typename T>
constexpr ElementKind kindOf()
{
    return {T::parentType, T::initClass, [](GstElement *element) -> std::unique_ptr<Element> {
                return std::make_unique<T>(element);
            }};
}

} // namespace onnxinfer::gst
