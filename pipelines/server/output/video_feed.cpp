#include "pipelines/server/output/video_feed.h"

#include "pipelines/server/support/encoder.h"

#include <gst/app/gstappsrc.h>

namespace onnxinfer::server {

void VideoFeed::push(const Frame &frame, GstClockTime time)
{
    const ObjectPtr<GstElement> element = currentSource();
    if (!element)
        return;
    // There is no base time until the viewers' pipeline plays.
    const GstClockTime start = gst_element_get_base_time(element.get());
    if (start == 0 || time < start)
        return;
    GstAppSrc *source = GST_APP_SRC(element.get());
    if (gst_app_src_get_current_level_buffers(source) >= kMostFramesToEncode) {
        ++dropped_;
        return;
    }
    encoded_ += pushPlainFrame(element.get(), frame, time - start);
}

void VideoFeed::attach(ObjectPtr<GstElement> source)
{
    const std::scoped_lock lock(mutex_);
    source_.swap(source);
}

void VideoFeed::detach(GstElement *source)
{
    const std::scoped_lock lock(mutex_);
    if (source_.get() == source)
        source_.reset();
}

void VideoFeed::end()
{
    if (const ObjectPtr<GstElement> source = currentSource())
        gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
}

ObjectPtr<GstElement> VideoFeed::currentSource() const
{
    const std::scoped_lock lock(mutex_);
    return ObjectPtr<GstElement>(source_ ? GST_ELEMENT(gst_object_ref(source_.get())) : nullptr);
}

} // namespace onnxinfer::server
