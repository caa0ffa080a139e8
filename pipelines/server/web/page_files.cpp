#include "pipelines/server/web/page_files.h"

#include "engine/base/handle.h"

// glib-compile-resources defines it.
extern "C" GResource *page_get_resource(); // NOLINT(readability-identifier-naming)

namespace onnxinfer::server {

std::optional<Response> pageFile(const std::string &name)
{
    constexpr std::pair<const char *, const char *> kTypes[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (const auto &[suffix, type] : kTypes) {
        if (!name.ends_with(suffix))
            continue;
        const Handle<GBytes, g_bytes_unref> bytes(g_resource_lookup_data(
            page_get_resource(), ("/page/" + name).c_str(), G_RESOURCE_LOOKUP_FLAGS_NONE, nullptr));
        if (!bytes)
            break;
        size_t size = 0;
        const auto *text = static_cast<const char *>(g_bytes_get_data(bytes.get(), &size));
        return Response{.type = type, .body = {text, size}};
    }
    return std::nullopt;
}

} // namespace onnxinfer::server
