// What a client asks, and what it is told.
#pragma once

#include "engine/base/error.h"

#include <libsoup/soup.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

namespace onnxinfer::server {

using HttpHeaders = std::map<std::string, std::string>;

struct Request {
    /// `name` is in lower case. Empty if it was not sent.
    std::string header(const std::string &name) const;
    bool isForApi() const { return path.starts_with("/api/"); }

    std::string method;
    /// These two are still percent-encoded.
    std::string path;
    std::string query;
    HttpHeaders headers;
    /// The bytes of the client's IP address.
    std::string peer;
};

/// A body that is too long to hold.
struct LongBody {
    uint64_t length = 0;
    /// Gives the next piece, or throws. It may wait for the disk.
    std::function<std::string()> read;
};

struct Response {
    unsigned status = SOUP_STATUS_OK;
    std::string type = "application/json";
    std::string body;
    /// Instead of `body`.
    std::optional<LongBody> longBody;
    HttpHeaders headers;
};

/// Each has threads of its own, so that a slow disk holds up no live picture.
enum class Lane { Pictures, Disk };

/// A response that the main loop must not make.
struct Work {
    Lane lane = Lane::Disk;
    std::function<Response()> make;
};

using Answer = std::variant<Response, Work>;

/// An Error that has an HTTP status. Any other exception counts as the server's fault.
class HttpError : public Error {
public:
    HttpError(unsigned status, const std::string &text, HttpHeaders headers = {})
        : Error(text), status(status), headers(std::move(headers))
    {
    }

    unsigned status;
    HttpHeaders headers;
};

template <typename... Args>
[[noreturn]] void refuse(unsigned status, fmt::format_string<const Args &...> format,
                         const Args &...arguments)
{
    throw HttpError(status, fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// JSON for the API, and otherwise plain text.
Response responseTo(const std::exception &error, bool isForApi);

} // namespace onnxinfer::server
