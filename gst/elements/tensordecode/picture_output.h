// The video that tensordecode makes of an image-to-image model's output.
#pragma once

#include "engine/vision/decode/picture_decoder.h"
#include "gst/protocol/buffer_pool.h"
#include "gst/protocol/payload.h"

namespace onnxinfer::gst {

/// Caps that the peer of `pad` takes, as near to `source` as can be, for a stream with no picture.
CapsPtr standInCaps(GstPad *pad, GstCaps *source);

class PictureOutput {
public:
    PictureOutput(const vision::ModelDescription &model, std::string_view family)
        : decoder_(model, family)
    {
    }

    struct Picture {
        BufferPtr buffer;
        CapsPtr caps;
        vision::Affine fromFrame;

        /// Puts the frame's results on it, in their new places.
        void attach(vision::Results results, GstPad *pad) const;
    };

    /// It has the frame's timestamps and flags. There are no `outputs` for a frame that was
    /// skipped.
    Picture make(const SourceFrame &source, std::span<const Tensor> outputs);

private:
    vision::PictureDecoder decoder_;
    BufferPool pool_;
};

} // namespace onnxinfer::gst
