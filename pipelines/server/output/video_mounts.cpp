#include "pipelines/server/output/video_mounts.h"

#include "pipelines/server/support/encoder.h"
#include "pipelines/server/support/names.h"

namespace onnxinfer::server {
namespace {

using SharedFeed = std::shared_ptr<VideoFeed>;

constexpr const char *kFeedKey = "onnxinfer-feed";

char *canonicalPath(GstRTSPMountPoints * /*mounts*/, const GstRTSPUrl *url)
{
    char *result = nullptr;
    guarded([&] {
        const std::string path = url->abspath && *url->abspath ? url->abspath : "/";
        const size_t end = std::min(path.find('/', 1), path.size());
        const StringPtr name(g_uri_unescape_string(path.substr(1, end - 1).c_str(), nullptr));
        const std::string canonical =
            name ? '/' + asPathSegment(name.get()) + path.substr(end) : path;
        result = g_strdup(canonical.c_str());
    });
    return result;
}

void storeFeed(void *object, SharedFeed feed)
{
    g_object_set_data_full(G_OBJECT(object), kFeedKey, new SharedFeed(std::move(feed)),
                           [](void *stored) { delete static_cast<SharedFeed *>(stored); });
}

const SharedFeed &storedFeed(void *object)
{
    return *static_cast<SharedFeed *>(g_object_get_data(G_OBJECT(object), kFeedKey));
}

ObjectPtr<GstElement> frameSourceOf(GstRTSPMedia *media)
{
    const ObjectPtr<GstElement> bin(gst_rtsp_media_get_element(media));
    return ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(bin.get()), "frames"));
}

void releaseFeed(GstRTSPMedia *media, void * /*data*/)
{
    storedFeed(media)->detach(frameSourceOf(media).get());
}

void connectFeed(GstRTSPMediaFactory *factory, GstRTSPMedia *media, void * /*data*/)
{
    guarded([&] {
        storeFeed(media, storedFeed(factory));
        connectSignal(media, "unprepared", releaseFeed, nullptr);
        storedFeed(media)->attach(frameSourceOf(media));
    });
}

} // namespace

ObjectPtr<GstRTSPMountPoints> makeMountPoints()
{
    static const GType kType =
        deriveType(GST_TYPE_RTSP_MOUNT_POINTS, "OnnxInferMountPoints", [](void *type, void *) {
            static_cast<GstRTSPMountPointsClass *>(type)->make_path = canonicalPath;
        });
    return ObjectPtr<GstRTSPMountPoints>(GST_RTSP_MOUNT_POINTS(g_object_new(kType, nullptr)));
}

std::optional<std::string> encodingLine(int bitrateKbps)
{
    const auto encoder = encoderLine(bitrateKbps);
    if (!encoder)
        return std::nullopt;
    return fmt::format("( appsrc name=frames is-live=true format=time max-bytes=0 ! tensoroverlay "
                       "! {} ! rtph264pay name=pay0 pt=96 config-interval=-1 )",
                       *encoder);
}

ObjectPtr<GstRTSPMediaFactory> makeFactory(const std::string &line, std::shared_ptr<VideoFeed> feed)
{
    // By default each different query in the address would get an encoder of its own.
    static const GType kType =
        deriveType(GST_TYPE_RTSP_MEDIA_FACTORY, "OnnxInferMediaFactory", [](void *type, void *) {
            static_cast<GstRTSPMediaFactoryClass *>(type)->gen_key =
                [](GstRTSPMediaFactory *, const GstRTSPUrl *) { return g_strdup("all"); };
        });
    ObjectPtr<GstRTSPMediaFactory> factory(GST_RTSP_MEDIA_FACTORY(g_object_new(kType, nullptr)));
    gst_rtsp_media_factory_set_launch(factory.get(), line.c_str());
    gst_rtsp_media_factory_set_shared(factory.get(), TRUE);
    // UDP would open ports on every interface, and go on sending to a viewer who has vanished.
    gst_rtsp_media_factory_set_protocols(factory.get(), GST_RTSP_LOWER_TRANS_TCP);
    storeFeed(factory.get(), std::move(feed));
    connectSignal(factory.get(), "media-configure", connectFeed, nullptr);
    return factory;
}

const std::shared_ptr<VideoFeed> &feedOf(GstRTSPMediaFactory *factory)
{
    return storedFeed(factory);
}

} // namespace onnxinfer::server
