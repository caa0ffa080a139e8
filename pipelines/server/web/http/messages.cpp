#include "pipelines/server/web/http/messages.h"

#include "pipelines/server/store/event_record.h"
#include "pipelines/server/support/secrets.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::server {

std::string Request::header(const std::string &name) const
{
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : "";
}

Response responseTo(const std::exception &error, bool isForApi)
{
    Response response{.status = SOUP_STATUS_INTERNAL_SERVER_ERROR};
    // Redacting what quotes a request would tell a client whether it has guessed a secret.
    const auto *refusal = dynamic_cast<const HttpError *>(&error);
    const std::string text = refusal ? error.what() : redact(error.what());
    if (refusal) {
        response.status = refusal->status;
        response.headers = refusal->headers;
    }
    if (!isForApi)
        response.type = "text/plain; charset=utf-8";
    response.body = (isForApi ? toText(nlohmann::ordered_json{{"error", text}}) : text) + '\n';
    return response;
}

} // namespace onnxinfer::server
