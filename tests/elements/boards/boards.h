// The posed decoders, in a test's own process.
#pragma once

#include "tests/elements/boards/posed_picture.h"
#include "tests/elements/inference/pipeline.h"

namespace onnxinfer::gst {

/// While it lasts, decodebin picks this decoder for what kCodedSource gives.
class PosedBoard {
public:
    explicit PosedBoard(const char *decoder)
        : plugin_(gst_plugin_load_file(g_getenv("ONNXINFER_POSED_DECODERS"), nullptr)),
          factory_(gst_registry_lookup_feature(gst_registry_get(), decoder))
    {
        require(factory_ != nullptr, "there is no {}; run this with meson test", decoder);
        rank(GST_RANK_PRIMARY + 1);
    }
    ~PosedBoard() { rank(GST_RANK_NONE); }
    PosedBoard(const PosedBoard &) = delete;
    PosedBoard &operator=(const PosedBoard &) = delete;

private:
    void rank(guint rank) const { gst_plugin_feature_set_rank(factory_.get(), rank); }

    ObjectPtr<GstPlugin> plugin_;
    ObjectPtr<GstPluginFeature> factory_;
};

inline const std::string kCodedSource =
    "fakesrc num-buffers=3 sizetype=fixed filltype=zero format=time datarate=40960 ! video/x-posed";

/// The caps that came to a tensorconvert called "convert".
inline std::string capsBeforeConvert(const Pipeline &pipeline)
{
    const CapsPtr caps(
        gst_pad_get_current_caps(GST_PAD(pipeline.element("convert")->sinkpads->data)));
    return caps ? toString(caps.get()) : "";
}

} // namespace onnxinfer::gst
