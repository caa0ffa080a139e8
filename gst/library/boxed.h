// C++ values as GLib's boxed types, and the edge at which exceptions stop.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

template <typename T>
T *newBox(T value)
{
    return std::construct_at(g_atomic_rc_box_new(T), std::move(value));
}

template <typename T>
T *refBox(T *box)
{
    return static_cast<T *>((g_atomic_rc_box_acquire)(box));
}

template <typename T>
void unrefBox(void *box)
{
    g_atomic_rc_box_release_full(box, [](void *last) { std::destroy_at(static_cast<T *>(last)); });
}

template <typename T>
using BoxPtr = Handle<T, unrefBox<T>>;

/// For a type whose values come from newBox().
template <typename T>
GType sharedBoxType(const char *name)
{
    static const GType type =
        g_boxed_type_register_static(name, g_atomic_rc_box_acquire, unrefBox<T>);
    return type;
}

template <typename T>
void *copyPlain(void *value)
{
    return g_memdup2(value, sizeof(T));
}

/// For a C structure that owns nothing.
template <typename T>
GType plainBoxType(const char *name)
{
    static const GType type = g_boxed_type_register_static(name, copyPlain<T>, g_free);
    return type;
}

/// An application's `user_data`, which is destroyed with the last copy.
inline std::shared_ptr<void> shareUserData(void *data, GDestroyNotify destroy)
{
    return {data, destroy ? destroy : +[](void *) {}};
}

/// Gives what `action` does. Its exception becomes `error`, and a result of null, false or 0.
template <typename Action>
auto reporting(GError **error, Action &&action) noexcept -> decltype(action())
{
    try {
        return action();
    } catch (const std::exception &exception) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
                            StringPtr(g_utf8_make_valid(exception.what(), -1)).get());
        return decltype(action())();
    }
}

/// The same for a function that has no GError, since only a caller's mistake makes it fail.
template <typename Action>
auto complaining(const char *function, Action &&action) noexcept -> decltype(action())
{
    try {
        return action();
    } catch (const std::exception &exception) {
        g_critical("%s: %s", function, exception.what());
        return decltype(action())();
    }
}

} // namespace onnxinfer::gst
