#include "tests/server/mocks.h"

#include "engine/base/error.h"

#include <array>

namespace onnxinfer::test {
namespace {

using server::ObjectPtr;

ObjectPtr<GSocketAddress> loopbackAt(int port)
{
    return ObjectPtr<GSocketAddress>(g_inet_socket_address_new_from_string("127.0.0.1", port));
}

/// Empty at the end.
std::string readSome(GIOStream *stream, GCancellable *stop)
{
    std::array<char, 1024> block{};
    const gssize size = g_input_stream_read(g_io_stream_get_input_stream(stream), block.data(),
                                            block.size(), stop, nullptr);
    return {block.data(), size_t(std::max<gssize>(size, 0))};
}

bool writeWhole(GIOStream *stream, const std::string &text, GCancellable *stop)
{
    return g_output_stream_write_all(g_io_stream_get_output_stream(stream), text.data(),
                                     text.size(), nullptr, stop, nullptr);
}

void shutDown(void *connection)
{
    g_socket_shutdown(g_socket_connection_get_socket(G_SOCKET_CONNECTION(connection)), TRUE, TRUE,
                      nullptr);
}

std::optional<Receiver::Post> readPost(GIOStream *client, GCancellable *stop)
{
    constexpr std::string_view kLength = "Content-Length: ";
    for (std::string text, more; !(more = readSome(client, stop)).empty();) {
        text += more;
        const size_t end = text.find("\r\n\r\n");
        if (end == std::string::npos)
            continue;
        Receiver::Post post{text.substr(0, end + 2), text.substr(end + 4)};
        const size_t length = post.head.find(kLength);
        if (length == std::string::npos ||
            post.body.size() >= std::stoul(post.head.substr(length + kLength.size())))
            return post;
    }
    return std::nullopt;
}

} // namespace

Acceptor::Acceptor(Handler handler) : handler_(std::move(handler))
{
    require(g_socket_listener_add_address(listener_.get(), loopbackAt(port()).get(),
                                          G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, nullptr,
                                          nullptr, nullptr),
            "cannot listen");
    thread_ = std::jthread([this] {
        std::vector<std::jthread> threads;
        while (GSocketConnection *peer =
                   g_socket_listener_accept(listener_.get(), nullptr, stop_.get(), nullptr)) {
            threads.emplace_back([this, peer] {
                const ObjectPtr<GSocketConnection> owner(peer);
                handler_(G_IO_STREAM(peer), stop_.get());
            });
        }
    });
}

Acceptor::~Acceptor()
{
    g_cancellable_cancel(stop_.get());
}

Link::Link(const Broker &broker, LinkFaults faults)
    : brokerPort_(broker.port()), faults_(std::move(faults)),
      acceptor_(std::bind_front(&Link::carry, this))
{
}

std::string Link::group() const
{
    return fmt::format("[mqtt]\nhost=127.0.0.1\nport={}\nclient-id=test\n", port());
}

void Link::carry(GIOStream *client, GCancellable *stop)
{
    // CONNECT has the version after the protocol's name.
    std::string text = readSome(client, stop);
    if (!isOpen || (faults_.refusesMqtt5 && text.find("MQTT\5") != std::string::npos))
        return;
    const ObjectPtr<GSocketClient> dialler(g_socket_client_new());
    g_socket_client_set_enable_proxy(dialler.get(), FALSE);
    const ObjectPtr<GSocketConnection> connection(g_socket_client_connect(
        dialler.get(), G_SOCKET_CONNECTABLE(loopbackAt(brokerPort_).get()), stop, nullptr));
    if (!connection)
        return;
    ++connections;
    GIOStream *broker = G_IO_STREAM(connection.get());
    const std::jthread back([&] {
        for (std::string answer; !(answer = readSome(broker, stop)).empty();)
            writeWhole(client, answer, stop);
        shutDown(client);
    });
    for (; !text.empty(); text = readSome(client, stop)) {
        if (!faults_.forbidden.empty() && text.find(faults_.forbidden) != std::string::npos)
            break;
        std::this_thread::sleep_for(Seconds(double(text.size()) / double(faults_.bytesPerSecond)));
        bytes += text.size();
        writeWhole(broker, text, stop);
    }
    shutDown(broker);
}

Receiver::Receiver(std::function<Answer(const Post &)> answer, const Identity *tls)
    : answer_(std::move(answer)), tls_(tls), acceptor_(std::bind_front(&Receiver::serve, this))
{
}

std::string Receiver::url(const std::string &path, const std::string &login) const
{
    return fmt::format("{}://{}127.0.0.1:{}{}", tls_ ? "https" : "http", login, acceptor_.port(),
                       path);
}

std::vector<Receiver::Post> Receiver::posts() const
{
    const std::scoped_lock lock(mutex_);
    return posts_;
}

void Receiver::serve(GIOStream *client, GCancellable *stop)
{
    ObjectPtr<GIOStream> secured;
    if (tls_) {
        const ObjectPtr<GTlsCertificate> certificate(
            g_tls_certificate_new_from_file(tls_->certificateAndKey().c_str(), nullptr));
        secured.reset(g_tls_server_connection_new(client, certificate.get(), nullptr));
        client = secured.get();
    }
    while (const std::optional<Post> post = readPost(client, stop)) {
        {
            const std::scoped_lock lock(mutex_);
            posts_.push_back(*post);
        }
        const auto [status, headers, endless] = answer_(*post);
        // Its words repeat the request, as some servers' do.
        const std::string opening = fmt::format(
            "HTTP/1.1 {} {}\r\n{}", status, post->head.substr(0, post->head.find('\r')), headers);
        writeWhole(client, endless.empty() ? opening + "Content-Length: 2\r\n\r\nok" : opening,
                   stop);
        while (!endless.empty() && writeWhole(client, endless, stop))
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

} // namespace onnxinfer::test
