#include "pipelines/server/output/viewer_gate.h"

#include <vector>

namespace onnxinfer::server {
namespace {

constexpr const char *kGateKey = "onnxinfer-gate";
constexpr const char *kClientStateKey = "onnxinfer-client-state";
/// The library sets aside as much as a request announces.
constexpr unsigned kLongestRequestBody = 64 << 10;

struct ClientState {
    ObjectPtr<GSocket> socket;
    /// It waits for the camera's next frame, which is no fault of its own.
    std::atomic<bool> isKeptWaiting = false;
    std::chrono::seconds idle{};
    std::chrono::seconds stuck{};
};

ClientState &stateOf(GstRTSPClient *client)
{
    return *static_cast<ClientState *>(g_object_get_data(G_OBJECT(client), kClientStateKey));
}

void watchClientState(GstRTSPServer * /*server*/, GstRTSPClient *client, void * /*data*/)
{
    stateOf(client).socket.reset(
        g_object_ref(gst_rtsp_connection_get_write_socket(gst_rtsp_client_get_connection(client))));
    const auto noteRequest = [](GstRTSPClient *from, GstRTSPContext *, void *) {
        stateOf(from).isKeptWaiting = true;
        return GST_RTSP_STS_OK;
    };
    const auto noteAnswer = [](GstRTSPClient *to, GstRTSPContext *, GstRTSPMessage *, void *) {
        stateOf(to).isKeptWaiting = false;
    };
    connectSignal(client, "pre-describe-request", +noteRequest, nullptr);
    connectSignal(client, "pre-setup-request", +noteRequest, nullptr);
    connectSignal(client, "send-message", +noteAnswer, nullptr);
}

/// Oldest first.
std::vector<ObjectPtr<GstRTSPClient>> clientsOf(GstRTSPServer *server)
{
    const Handle<GList, g_list_free> list(gst_rtsp_server_client_filter(server, nullptr, nullptr));
    std::vector<ObjectPtr<GstRTSPClient>> clients;
    for (const GList *link = list.get(); link; link = link->next)
        clients.emplace_back(GST_RTSP_CLIENT(link->data));
    return clients;
}

bool hasSession(GstRTSPClient *client)
{
    GList *sessions = gst_rtsp_client_session_filter(client, nullptr, nullptr);
    const bool hasAny = sessions != nullptr;
    g_list_free_full(sessions, g_object_unref);
    return hasAny;
}

} // namespace

ViewerGate::ViewerGate()
{
    static const GType kType =
        deriveType(GST_TYPE_RTSP_SERVER, "OnnxInferRtspServer", [](void *type, void *) {
            static_cast<GstRTSPServerClass *>(type)->create_client = [](GstRTSPServer *server) {
                GstRTSPClient *client = nullptr;
                guarded([&] {
                    client =
                        static_cast<ViewerGate *>(g_object_get_data(G_OBJECT(server), kGateKey))
                            ->admit();
                });
                return client;
            };
        });
    server_.reset(GST_RTSP_SERVER(g_object_new(kType, nullptr)));
    g_object_set_data(G_OBJECT(server()), kGateKey, this);
    gst_rtsp_server_set_content_length_limit(server(), kLongestRequestBody);
    connectSignal(server(), "client-connected", watchClientState, nullptr);
}

GstRTSPClient *ViewerGate::admit()
{
    if (std::ssize(clientsOf(server())) >= room_) {
        turnedAwayReport_.update(++turnedAway_);
        return nullptr;
    }
    auto state = std::make_unique<ClientState>();
    const auto *parent = GST_RTSP_SERVER_CLASS(g_type_class_peek(GST_TYPE_RTSP_SERVER));
    GstRTSPClient *client = parent->create_client(server());
    g_object_set_data_full(G_OBJECT(client), kClientStateKey, state.release(),
                           [](void *stored) { delete static_cast<ClientState *>(stored); });
    return client;
}

void ViewerGate::dismissClients()
{
    using namespace std::chrono_literals;
    int kept = 0;
    for (const ObjectPtr<GstRTSPClient> &client : clientsOf(server())) {
        ClientState &state = stateOf(client.get());
        if (!state.socket)
            continue;
        if (hasSession(client.get()))
            state.idle = 0s;
        else if (!state.isKeptWaiting)
            ++state.idle;
        const bool takesMore = g_socket_condition_check(state.socket.get(), G_IO_OUT) != 0;
        state.stuck = takesMore ? 0s : state.stuck + 1s;

        if (state.stuck > kClientPatience)
            ++tooSlow_;
        else if (kept >= room_)
            ++turnedAway_;
        else if (state.idle <= kClientPatience) {
            ++kept;
            continue;
        }
        // The client's own thread then closes it, which is not safe from this one.
        g_socket_shutdown(std::exchange(state.socket, nullptr).get(), TRUE, TRUE, nullptr);
    }
    turnedAwayReport_.update(turnedAway_);
    tooSlowReport_.update(tooSlow_);
}

} // namespace onnxinfer::server
