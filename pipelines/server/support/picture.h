// A decoded frame that is kept, to be shown later.
#pragma once

#include "pipelines/server/support/frames.h"

namespace onnxinfer::server {

/// For any thread.
class Picture {
public:
    /// Shares the pixels, unless they are on loan.
    Picture(const Frame &frame, vision::Orientation orientation);

    /// Upright and with square pixels. It is shrunk if a side would be longer than `longestSide`.
    std::string toJpeg(int longestSide) const;
    vision::Orientation orientation() const { return orientation_; }

private:
    BufferPtr buffer_;
    CapsPtr caps_;
    vision::Orientation orientation_;
};

} // namespace onnxinfer::server
