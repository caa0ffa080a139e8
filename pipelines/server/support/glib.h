// GLib and GStreamer, as the server's C++ calls them.
#pragma once

#include "gst/core/handles.h"
#include "pipelines/server/support/log.h"
#include "pipelines/server/support/secrets.h"

#include <functional>

namespace onnxinfer::server {

using gst::BufferPtr;
using gst::CapsPtr;
using gst::MessagePtr;
using gst::StringPtr;
using SamplePtr = gst::MiniObjectPtr<GstSample>;
using StringsPtr = Handle<char *, g_strfreev>;
template <typename T>
using ObjectPtr = Handle<T, g_object_unref>;

/// Receives the GError of one call.
class ErrorSlot {
public:
    ErrorSlot() = default;
    ~ErrorSlot() { g_clear_error(&error_); }
    ErrorSlot(const ErrorSlot &) = delete;
    ErrorSlot &operator=(const ErrorSlot &) = delete;

    GError **out() { return &error_; }
    explicit operator bool() const { return error_ != nullptr; }
    std::string message() const { return error_ ? error_->message : "unknown error"; }

private:
    GError *error_ = nullptr;
};

/// For the body of a callback or a thread, which no exception may leave.
template <typename Action>
void guarded(Action &&action) noexcept
{
    try {
        action();
    } catch (const std::exception &error) {
        logLine(redact(error.what()));
    }
}

template <typename Result, typename... Args>
void connectSignal(void *object, const char *signal, Result (*handler)(Args...), void *data)
{
    g_signal_connect(object, signal, G_CALLBACK(handler), data);
}

/// For a library whose hooks are virtual methods: each needs a type, though it adds no data.
inline GType deriveType(GType parent, const char *name, GClassInitFunc overrideMethods)
{
    GTypeQuery sizes{};
    g_type_query(parent, &sizes);
    return g_type_register_static_simple(parent, name, sizes.class_size, overrideMethods,
                                         sizes.instance_size, nullptr, GTypeFlags{});
}

/// Calls a function from a main loop whenever a source is ready, for as long as it lives.
class Watch {
public:
    /// Takes `source`. A null `context` is the main thread's.
    Watch(GSource *source, std::function<void()> action, GMainContext *context = nullptr)
        : action_(std::move(action)), source_(source)
    {
        const GSourceFunc call = [](void *self) -> gboolean {
            guarded(static_cast<Watch *>(self)->action_);
            return G_SOURCE_CONTINUE;
        };
        g_source_set_callback(source, call, this, nullptr);
        g_source_attach(source, context);
    }
    ~Watch() { g_source_destroy(source_.get()); }
    Watch(const Watch &) = delete;
    Watch &operator=(const Watch &) = delete;

private:
    std::function<void()> action_;
    Handle<GSource, g_source_unref> source_;
};

} // namespace onnxinfer::server
