#include "pipelines/server/clips/fragments.h"

#include "engine/base/error.h"

#include <gst/gst.h>

#include <fstream>

namespace onnxinfer::server {

// Each box begins with its size and its type. A fragment is a moof and an mdat.
std::vector<int64_t> fragmentBoundsIn(const std::filesystem::path &clip, uint64_t length)
{
    std::error_code error;
    length = std::min<uint64_t>(length, file_size(clip, error));
    std::ifstream boxes(clip, std::ios::binary);
    std::vector<int64_t> bounds;
    char head[8];
    for (uint64_t at = 0; boxes.seekg(std::streamoff(at)).read(head, sizeof head);) {
        const uint32_t size = GST_READ_UINT32_BE(head);
        const std::string_view type(head + 4, 4);
        if (size < sizeof head || at + size > length)
            break;
        if (type == "moof" && bounds.empty())
            bounds.push_back(int64_t(at));
        at += size;
        if (type == "mdat" && !bounds.empty())
            bounds.push_back(int64_t(at));
    }
    return bounds;
}

uint64_t trimClip(const std::filesystem::path &clip)
{
    if (!exists(clip))
        return 0;
    require(std::fstream(clip).is_open(), "cannot open '{}'", clip.string());
    const std::vector<int64_t> bounds = fragmentBoundsIn(clip, UINT64_MAX);
    const uint64_t whole = bounds.size() < 2 ? 0 : bounds.back();
    resize_file(clip, whole);
    return whole;
}

} // namespace onnxinfer::server
