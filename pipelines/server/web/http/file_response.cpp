#include "pipelines/server/web/http/file_response.h"

#include "pipelines/server/support/glib.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <sys/stat.h>

namespace onnxinfer::server {
namespace {

constexpr uint64_t kFilePieceBytes = 256 << 10;

struct ByteRange {
    uint64_t begin = 0;
    uint64_t end = 0;
};

/// Nothing unless the header is one valid range; RFC 9110 lets a server ignore the others.
/// libsoup's own reading does not tell of one that lies past the end.
std::optional<ByteRange> rangeIn(const std::string &header, uint64_t size)
{
    if (!g_regex_match_simple(R"(^bytes=(\d+-\d*|-\d+)$)", header.c_str(),
                              GRegexCompileFlags(G_REGEX_CASELESS | G_REGEX_RAW), {}))
        return std::nullopt;
    const auto numberAfter = [&](char mark) {
        return uint64_t(g_ascii_strtoull(&header[header.find(mark) + 1], nullptr, 10));
    };
    const uint64_t last = header.ends_with('-') ? UINT64_MAX : numberAfter('-');
    if (header.find("=-") != std::string::npos)
        return ByteRange{size - std::min(last, size), size};
    if (const uint64_t first = numberAfter('='); first <= last)
        return ByteRange{first, last < size ? last + 1 : size};
    return std::nullopt;
}

/// The start of `range`, which counts in the spliced file.
std::string pieceOf(FILE *file, const Splice &splice, ByteRange range)
{
    const uint64_t most = std::min(range.end - range.begin, kFilePieceBytes);
    const bool isBefore = range.begin < splice.at;
    if (!isBefore && range.begin < splice.at + splice.addition.size())
        return splice.addition.substr(range.begin - splice.at, most);
    std::string piece(isBefore ? std::min(most, splice.at - range.begin) : most, '\0');
    const uint64_t offset = range.begin - (isBefore ? 0 : splice.addition.size());
    require(fseeko(file, off_t(offset), SEEK_SET) == 0 &&
                std::fread(piece.data(), piece.size(), 1, file) == 1,
            "a snapshot or a clip cannot be read to its end");
    return piece;
}

LongBody bodyFrom(const std::shared_ptr<FILE> &file, const Splice &splice, ByteRange range)
{
    return {range.end - range.begin, [file, splice, left = std::make_shared<ByteRange>(range)] {
                std::string piece = pieceOf(file.get(), splice, *left);
                left->begin += piece.size();
                return piece;
            }};
}

} // namespace

std::optional<Response> responseWithFile(const std::filesystem::path &path, const Request &request,
                                         const Splice &splice)
{
    FILE *opened = std::fopen(path.c_str(), "rbe");
    if (!opened && errno == ENOENT)
        return std::nullopt;
    require(opened != nullptr, "cannot open the file: {}", g_strerror(errno));
    const std::shared_ptr<FILE> file(opened, [](FILE *done) { std::fclose(done); });
    struct stat facts{};
    require(fstat(fileno(opened), &facts) == 0 && S_ISREG(facts.st_mode), "cannot read the file");
    const uint64_t size = std::min(uint64_t(facts.st_size), splice.length) + splice.addition.size();

    Response response{.headers = {{"Accept-Ranges", "bytes"}}};
    // No validator is given out, so none can match.
    const auto range =
        request.header("if-range").empty() ? rangeIn(request.header("range"), size) : std::nullopt;
    if (range && range->begin >= range->end) {
        throw HttpError(SOUP_STATUS_REQUESTED_RANGE_NOT_SATISFIABLE,
                        fmt::format("the range lies outside the file's {} bytes", size),
                        {{"Content-Range", fmt::format("bytes */{}", size)}});
    }
    if (range) {
        response.status = SOUP_STATUS_PARTIAL_CONTENT;
        response.headers["Content-Range"] =
            fmt::format("bytes {}-{}/{}", range->begin, range->end - 1, size);
    }
    response.longBody = bodyFrom(file, splice, range.value_or(ByteRange{0, size}));
    return response;
}

} // namespace onnxinfer::server
