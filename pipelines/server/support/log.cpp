#include "pipelines/server/support/log.h"

#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/line_writer.h"

#include <cstdio>
#include <unistd.h>
#include <utility>

namespace onnxinfer::server {
namespace {

constexpr size_t kLogQueueSize = 10'000;
constexpr std::chrono::milliseconds kLogPatience(500);

std::mutex logMutex; // Guards logWriter.
LineWriter *logWriter = nullptr;

std::string describeGap(uint64_t lines)
{
    return fmt::format("the log has lost lines here, {} in all", lines);
}

void logFromGlib(const char *domain, GLogLevelFlags level, const char *message, void * /*data*/)
{
    if (g_log_writer_default_would_drop(level, domain))
        return;
    guarded([&] {
        const std::string text = fmt::format("{}: {}", domain ? domain : "GLib", redact(message));
        // The process ends before a queued line would be written.
        if (level & G_LOG_FLAG_FATAL)
            std::fprintf(stderr, "%s\n", text.c_str());
        else
            logLine(text);
    });
}

#ifndef GST_DISABLE_GST_DEBUG
void logFromGstreamer(GstDebugCategory *category, GstDebugLevel level, const char *file,
                      const char *function, int line, GObject *object, GstDebugMessage *message,
                      void * /*data*/)
{
    // Rows of a hex dump would show a password in pieces.
    if (level > gst_debug_category_get_threshold(category) || level == GST_LEVEL_MEMDUMP)
        return;
    const StringPtr text(
        gst_debug_log_get_line(category, level, file, function, line, object, message));
    guarded([&] { logLine(redact(g_strchomp(text.get()))); });
}
#endif

} // namespace

LogSession::LogSession()
{
    {
        const std::scoped_lock lock(logMutex);
        logWriter =
            new LineWriter(Descriptor::copyOf(STDERR_FILENO), kLogQueueSize, {.gap = describeGap});
    }
    g_log_set_default_handler(logFromGlib, nullptr);
#ifndef GST_DISABLE_GST_DEBUG
    gst_debug_remove_log_function(nullptr);
    gst_debug_add_log_function(logFromGstreamer, nullptr, nullptr);
#endif
}

LogSession::~LogSession()
{
    std::unique_lock lock(logMutex);
    const std::unique_ptr<LineWriter> writer(std::exchange(logWriter, nullptr));
    lock.unlock();
    writer->queue().awaitEmpty(Clock::now() + kLogPatience);
}

void logLine(std::string_view text) noexcept
{
    try {
        const std::scoped_lock lock(logMutex);
        if (logWriter) {
            logWriter->queue().push({.text = std::string(text)});
            return;
        }
    } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): it is written below.
    }
    std::fprintf(stderr, "%.*s\n", int(text.size()), text.data());
}

} // namespace onnxinfer::server
