#include "pipelines/server/output/video_server.h"

#include "pipelines/server/support/names.h"
#include "pipelines/server/support/waiting.h"

namespace onnxinfer::server {
namespace {

constexpr const char *kViewerRole = "viewer";
constexpr std::chrono::seconds kHangUpPatience(1);

std::string mountPathOf(const std::string &camera)
{
    return '/' + asPathSegment(camera);
}

/// Otherwise the viewer would wait for a first frame until the library gives up.
GstRTSPStatusCode refuseIfDown(GstRTSPClient *client, GstRTSPContext *request, void * /*data*/)
{
    const ObjectPtr<GstRTSPMountPoints> mounts(gst_rtsp_client_get_mount_points(client));
    const StringPtr path(gst_rtsp_mount_points_make_path(mounts.get(), request->uri));
    const ObjectPtr<GstRTSPMediaFactory> factory(
        path ? gst_rtsp_mount_points_match(mounts.get(), path.get(), nullptr) : nullptr);
    return factory && !feedOf(factory.get())->isLive() ? GST_RTSP_STS_SERVICE_UNAVAILABLE
                                                       : GST_RTSP_STS_OK;
}

void greetClient(GstRTSPServer * /*server*/, GstRTSPClient *client, void * /*data*/)
{
    connectSignal(client, "pre-describe-request", refuseIfDown, nullptr);
}

bool hasClients(GstRTSPServer *server)
{
    GList *clients = gst_rtsp_server_client_filter(server, nullptr, nullptr);
    const bool hasAny = clients != nullptr;
    g_list_free_full(clients, g_object_unref);
    return hasAny;
}

} // namespace

VideoServer::VideoServer(const VideoConfig &config, std::string line)
    : line_(std::move(line)), context_(g_main_context_new()), mounts_(makeMountPoints()),
      sessions_(gst_rtsp_server_get_session_pool(server_))
{
    const int wantedPort = config.endpoint.port.value_or(0);
    gst_rtsp_server_set_address(server_, config.endpoint.address.c_str());
    gst_rtsp_server_set_service(server_, std::to_string(wantedPort).c_str());
    gst_rtsp_server_set_mount_points(server_, mounts_.get());
    gst_rtsp_session_pool_set_max_sessions(sessions_.get(), kMostViewers);
    // A first viewer holds its thread until a frame comes, so by default it would hold up all.
    const ObjectPtr<GstRTSPThreadPool> threads(gst_rtsp_server_get_thread_pool(server_));
    gst_rtsp_thread_pool_set_max_threads(threads.get(), kMostViewers);
    if (!config.login.password.empty())
        requireLogin(config.login);
    connectSignal(server_, "client-connected", greetClient, nullptr);

    ErrorSlot error;
    listener_.reset(gst_rtsp_server_create_source(server_, nullptr, error.out()));
    require(listener_ != nullptr, "cannot serve RTSP on {}: {}; set rtsp-port or rtsp-address",
            asAuthority(config.endpoint.address, wantedPort), error.message());
    g_source_attach(listener_.get(), context_.get());
    thread_ = std::jthread([this](const std::stop_token &stop) { guarded([&] { run(stop); }); });
}

VideoServer::~VideoServer()
{
    thread_ = {};
    g_source_destroy(listener_.get());
    const GstRTSPServerClientFilterFunc hangUp = [](GstRTSPServer *, GstRTSPClient *, void *) {
        return GST_RTSP_FILTER_REMOVE;
    };
    gst_rtsp_server_client_filter(server_, hangUp, nullptr);
    const Clock::time_point deadline = Clock::now() + kHangUpPatience;
    while (hasClients(server_) && Clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void VideoServer::requireLogin(const Login &login)
{
    const ObjectPtr<GstRTSPAuth> auth(gst_rtsp_auth_new());
    const gst::MiniObjectPtr<GstRTSPToken> token(
        gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, kViewerRole, nullptr));
    // Not Basic too, which would let a player send the password in the clear.
    gst_rtsp_auth_set_supported_methods(auth.get(), GST_RTSP_AUTH_DIGEST);
    gst_rtsp_auth_add_digest(auth.get(), login.user.c_str(), login.password.c_str(), token.get());
    gst_rtsp_server_set_auth(server_, auth.get());
}

void VideoServer::run(const std::stop_token &stop)
{
    const Watch expiry(
        g_timeout_source_new_seconds(1),
        [this] {
            gst_rtsp_session_pool_cleanup(sessions_.get());
            gate_.dismissClients();
        },
        context_.get());
    const std::stop_callback wake(stop, [this] { g_main_context_wakeup(context_.get()); });
    while (!stop.stop_requested())
        g_main_context_iteration(context_.get(), TRUE);
}

int VideoServer::port() const
{
    return gst_rtsp_server_get_bound_port(server_);
}

void VideoServer::mount(const std::string &camera, std::shared_ptr<VideoFeed> feed)
{
    ObjectPtr<GstRTSPMediaFactory> factory = makeFactory(line_, std::move(feed));
    gst_rtsp_media_factory_add_role(factory.get(), kViewerRole, GST_RTSP_PERM_MEDIA_FACTORY_ACCESS,
                                    G_TYPE_BOOLEAN, TRUE, GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT,
                                    G_TYPE_BOOLEAN, TRUE, nullptr);
    gst_rtsp_mount_points_add_factory(mounts_.get(), mountPathOf(camera).c_str(),
                                      factory.release());
}

void VideoServer::unmount(const std::string &camera)
{
    gst_rtsp_mount_points_remove_factory(mounts_.get(), mountPathOf(camera).c_str());
}

int VideoServer::viewersOf(const std::string &camera) const
{
    const std::string path = mountPathOf(camera);
    int viewers = 0;
    GList *sessions = gst_rtsp_session_pool_filter(sessions_.get(), nullptr, nullptr);
    for (const GList *link = sessions; link; link = link->next) {
        int matched = 0;
        viewers += gst_rtsp_session_get_media(GST_RTSP_SESSION(link->data), path.c_str(),
                                              &matched) != nullptr;
    }
    g_list_free_full(sessions, g_object_unref);
    return viewers;
}

} // namespace onnxinfer::server
