// Tells ThreadSanitizer of the order that GLib and GStreamer give to threads. Their locks are bare
// futexes and their counts bare atomics, in libraries that are not instrumented, so it sees
// neither. A program that exports these stands between those libraries and all of their callers.
#include <gst/gst.h>

#include <dlfcn.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __tsan_acquire(void *address);
extern "C" void __tsan_release(void *address);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

template <auto kFunction>
auto original(const char *name)
{
    static const auto kOriginal = reinterpret_cast<decltype(kFunction)>(dlsym(RTLD_NEXT, name));
    return kOriginal;
}

/// Whoever lets go last frees the object, after all that the others did with it.
void letGo(void *object)
{
    __tsan_release(object);
    __tsan_acquire(object);
}

} // namespace

#define ORIGINAL(function) original<&(function)>(#function)

#pragma GCC visibility push(default)
extern "C" {

void g_mutex_lock(GMutex *mutex)
{
    ORIGINAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    const gboolean isLocked = ORIGINAL(g_mutex_trylock)(mutex);
    if (isLocked)
        __tsan_acquire(mutex);
    return isLocked;
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    ORIGINAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    ORIGINAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    const gboolean isSignalled = ORIGINAL(g_cond_wait_until)(cond, mutex, end);
    __tsan_acquire(mutex);
    return isSignalled;
}

void gst_atomic_queue_push(GstAtomicQueue *queue, gpointer data)
{
    __tsan_release(queue);
    ORIGINAL(gst_atomic_queue_push)(queue, data);
}

gpointer gst_atomic_queue_pop(GstAtomicQueue *queue)
{
    gpointer data = ORIGINAL(gst_atomic_queue_pop)(queue);
    __tsan_acquire(queue);
    return data;
}

void gst_mini_object_unref(GstMiniObject *object)
{
    letGo(object);
    ORIGINAL(gst_mini_object_unref)(object);
}

void g_object_unref(gpointer object)
{
    letGo(object);
    ORIGINAL(g_object_unref)(object);
}
}
#pragma GCC visibility pop
