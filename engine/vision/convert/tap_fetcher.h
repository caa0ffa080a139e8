// Picks the samples that a resize needs out of a frame's rows, whatever the pixel format.
#pragma once

#include "engine/vision/convert/kernels.h"
#include "engine/vision/convert/placement.h"

namespace onnxinfer::vision::convert {

class TapFetcher {
public:
    /// `frame` must outlive the fetches. The tables are rebuilt only when the geometry has changed.
    void start(const Frame &frame, const Axis &columns);

    /// The output pixels in a row, padded to kMaxLanes.
    size_t length() const { return weights_.size(); }

    /// Valid until the next call.
    TapRow fetch(int row);

private:
    /// Where the samples lie in the rows.
    struct Layout {
        struct Samples {
            int offset = 0; ///< From the start of the row that is read.
            int stride = 0;
            int subsample = 0;

            int at(int pixel) const { return offset + (pixel >> subsample) * stride; }
            bool operator==(const Samples &) const = default;
        };

        int width = 0;
        int components = 0;
        std::array<Samples, 3> samples;
        bool wide = false;
        bool bigEndian = false;
        Packing packing = Packing::Pairs;

        bool operator==(const Layout &) const = default;
    };

    /// One of a TapRow's arrays.
    struct TapArray {
        int component = 0; ///< Whose rows it reads.
        int rowBytes = 0;
        ShuffleTable table;
        std::vector<uint32_t> words;
        /// The row that `words` came from. Subsampled rows are asked for more than once.
        const uint8_t *source = nullptr;
    };

    static Layout layoutOf(const Frame &frame);
    void buildTables();
    /// These fill `lanes_` for one array, and return how many bytes its rows have.
    int choosePairs(int component);
    int choosePixels(int tap);

    const Frame *frame_ = nullptr;
    Layout layout_;
    Axis columns_;

    std::vector<Taps> taps_;
    std::vector<float> weights_;
    bool interpolates_ = false;
    std::vector<ShuffleTable::Lane> lanes_;
    std::array<TapArray, 3> arrays_;
    int streamCount_ = 0;
};

} // namespace onnxinfer::vision::convert
