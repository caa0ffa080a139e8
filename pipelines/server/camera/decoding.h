// What a camera's decodebin picks, and the form in which its frames come.
#pragma once

#include "pipelines/server/support/glib.h"

#include <mutex>
#include <set>

namespace onnxinfer::server {

/// Names of elements.
using DecoderNames = std::set<std::string>;

/// It must outlive the elements' threads.
class Decoding {
public:
    /// The `shunned` are taken only if there is no other. Frames of a `isDevice` need no decoder.
    Decoding(DecoderNames shunned, bool isDevice)
        : shunned_(std::move(shunned)), isDevice_(isDevice)
    {
    }

    void steer(GstElement *decodebin, GstElement *sink);

    /// Empty until there is a decoder, and if it is software.
    std::string hardwareDecoder() const;

private:
    void noteElement(GstElement *element);
    bool answer(GstQuery *query) const;
    bool comeFromHardware() const;

    const DecoderNames shunned_;
    const bool isDevice_;
    mutable std::mutex mutex_; // Guards decoder_.
    ObjectPtr<GstElementFactory> decoder_;
};

} // namespace onnxinfer::server
