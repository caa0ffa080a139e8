#include "pipelines/server/web/http/exchange.h"

namespace onnxinfer::server {
namespace {

void appendToBody(SoupServerMessage *message, std::string bytes)
{
    if (bytes.empty())
        return;
    auto *kept = new std::string(std::move(bytes));
    const Handle<GBytes, g_bytes_unref> piece(g_bytes_new_with_free_func(
        kept->data(), kept->size(), [](void *text) { delete static_cast<std::string *>(text); },
        kept));
    soup_message_body_append_bytes(soup_server_message_get_response_body(message), piece.get());
}

} // namespace

void respond(SoupServerMessage *message, Response response)
{
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(message);
    soup_server_message_set_status(message, response.status, nullptr);
    soup_message_headers_replace(headers, "Content-Type", response.type.c_str());
    for (const auto &[name, value] : response.headers)
        soup_message_headers_replace(headers, name.c_str(), value.c_str());
    if (response.longBody)
        soup_message_headers_set_content_length(headers, goffset(response.longBody->length));
    // Which also keeps libsoup from cutting ranges out of it.
    soup_message_body_set_accumulate(soup_server_message_get_response_body(message), FALSE);
    appendToBody(message, std::move(response.body));
}

Exchange::Exchange(SoupServerMessage *message, Work work, bool isForApi, Workers &workers,
                   std::function<void()> onEnd)
    : message_(g_object_ref(message)), work_(std::move(work)), isForApi_(isForApi),
      workers_(workers), onEnd_(std::move(onEnd))
{
    const auto count = [](SoupServerMessage *, unsigned bytes, Exchange *self) {
        self->bytesWritten_ += bytes;
    };
    const auto proceed = [](SoupServerMessage *, Exchange *self) {
        guarded([&] { self->sendNextPiece(); });
    };
    const auto finish = [](SoupServerMessage *, Exchange *self) { guarded([&] { self->end(); }); };
    connectSignal(message, "wrote-body-data", +count, this);
    connectSignal(message, "wrote-headers", +proceed, this);
    connectSignal(message, "wrote-chunk", +proceed, this);
    connectSignal(message, "finished", +finish, this);
    soup_server_message_pause(message);
}

Exchange::~Exchange()
{
    g_signal_handlers_disconnect_by_data(message_.get(), this);
}

template <typename Make, typename Use>
void Exchange::delegate(Lane lane, Make make, Use use)
{
    const auto result = std::make_shared<decltype(make())>();
    const std::weak_ptr<Exchange> weak = weak_from_this();
    isWorking_ = true;
    workers_.run(
        lane,
        [weak, result, make = std::move(make)] {
            if (!weak.expired())
                *result = make();
        },
        [weak, result, use = std::move(use)] {
            if (const auto self = weak.lock(); self && !self->isOver_) {
                self->isWorking_ = false;
                use(std::move(*result));
            }
        });
}

void Exchange::begin()
{
    delegate(
        work_.lane,
        [make = std::move(work_.make), isForApi = isForApi_] {
            try {
                return make();
            } catch (const std::exception &error) {
                return responseTo(error, isForApi);
            }
        },
        [this](Response response) { send(std::move(response)); });
}

void Exchange::turnAway()
{
    send(responseTo(HttpError(SOUP_STATUS_SERVICE_UNAVAILABLE,
                              "the server has too many requests to answer; try again",
                              {{"Retry-After", "1"}}),
                    isForApi_));
}

void Exchange::send(Response response)
{
    const std::string_view method = soup_server_message_get_method(message_.get());
    if (response.longBody && method != "HEAD")
        rest_ = *response.longBody;
    respond(message_.get(), std::move(response));
    soup_server_message_unpause(message_.get());
}

// libsoup pauses by itself when it has run out of pieces.
void Exchange::sendNextPiece()
{
    if (rest_.length == 0)
        return;
    delegate(Lane::Disk, rest_.read, [this](std::string piece) {
        // The client learns of a failure from a body that is shorter than was promised.
        if (piece.empty())
            soup_message_body_complete(soup_server_message_get_response_body(message_.get()));
        rest_.length = piece.empty() ? 0 : rest_.length - piece.size();
        appendToBody(message_.get(), std::move(piece));
        soup_server_message_unpause(message_.get());
    });
}

void Exchange::end()
{
    isOver_ = true;
    rest_ = {};
    onEnd_();
}

} // namespace onnxinfer::server
