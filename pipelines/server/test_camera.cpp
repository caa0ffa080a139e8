// test-camera: an RTSP camera on loopback for the tests and benchmarks. It is a process of its own
// so that it can be killed and frozen.
//
//   test-camera 8600 "videotestsrc is-live=true ! x264enc ! rtph264pay name=pay0" [USER PASSWORD]
//
// Each client gets its own run of the line, at rtsp://127.0.0.1:PORT/stream. If
// TEST_CAMERA_IDENTITY names a PEM file with a certificate and its key, that is rtsps://.
#include "engine/base/handle.h"

#include <gst/rtsp-server/rtsp-server.h>

#include <cstdio>
#include <string>
#include <sys/socket.h>

namespace {

template <typename T>
using Owned = onnxinfer::Handle<T, g_object_unref>;

/// Basic, the kind that shows the password to whoever logs a request.
void requireLogin(GstRTSPServer *server, GstRTSPMediaFactory *factory, const char *user,
                  const char *password)
{
    const Owned<GstRTSPAuth> auth(gst_rtsp_auth_new());
    const onnxinfer::Handle<GstRTSPToken, gst_rtsp_token_unref> token(
        gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "user", nullptr));
    const onnxinfer::Handle<char, g_free> basic(gst_rtsp_auth_make_basic(user, password));
    gst_rtsp_auth_add_basic(auth.get(), basic.get(), token.get());
    gst_rtsp_server_set_auth(server, auth.get());
    gst_rtsp_media_factory_add_role(factory, "user", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS,
                                    G_TYPE_BOOLEAN, TRUE, GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT,
                                    G_TYPE_BOOLEAN, TRUE, nullptr);
}

bool requireTls(GstRTSPServer *server, const char *identity)
{
    const Owned<GTlsCertificate> certificate(g_tls_certificate_new_from_file(identity, nullptr));
    const Owned<GstRTSPAuth> auth(gst_rtsp_server_get_auth(server));
    if (certificate && auth)
        gst_rtsp_auth_set_tls_certificate(auth.get(), certificate.get());
    return certificate && auth;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5) {
        std::fputs("usage: test-camera PORT LAUNCH-LINE [USER PASSWORD]\n", stderr);
        return 2;
    }
    gst_init(nullptr, nullptr);
    const Owned<GstRTSPServer> server(gst_rtsp_server_new());
    gst_rtsp_server_set_address(server.get(), "127.0.0.1");
    gst_rtsp_server_set_service(server.get(), argv[1]);
    gst_rtsp_server_set_backlog(server.get(), SOMAXCONN);

    GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new();
    gst_rtsp_media_factory_set_launch(factory, ("( " + std::string(argv[2]) + " )").c_str());
    if (argc == 5)
        requireLogin(server.get(), factory, argv[3], argv[4]);
    if (const char *identity = g_getenv("TEST_CAMERA_IDENTITY");
        identity && !requireTls(server.get(), identity)) {
        std::fputs("TLS needs a valid identity, a user and a password\n", stderr);
        return 1;
    }
    const Owned<GstRTSPMountPoints> mounts(gst_rtsp_server_get_mount_points(server.get()));
    gst_rtsp_mount_points_add_factory(mounts.get(), "/stream", factory);

    if (gst_rtsp_server_attach(server.get(), nullptr) == 0) {
        std::fprintf(stderr, "cannot listen on port %s\n", argv[1]);
        return 1;
    }
    std::fputs("listening\n", stderr);
    for (;;)
        g_main_context_iteration(nullptr, TRUE);
}
