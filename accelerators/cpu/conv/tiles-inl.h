// Products of bfloat16 in AMX's tiles. Highway compiles this once for each instruction set.
#if defined(ONNXINFER_CPU_CONV_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONNXINFER_CPU_CONV_TILES_INL_H
#undef ONNXINFER_CPU_CONV_TILES_INL_H
#else
#define ONNXINFER_CPU_CONV_TILES_INL_H
#endif

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/conv/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// A tile is square, and each of its rows is a vector.
constexpr int64_t kTileWords = kLanes;
/// Two tiles of windows meet two of filters.
constexpr int64_t kRowsAtOnce = 2 * kTileWords;

/// The thread's eight tiles. Once they are released, switching threads need not save them.
class Tiles {
public:
    HWY_INLINE Tiles()
    {
        // As ldtilecfg reads it.
        struct alignas(64) Configuration {
            uint8_t palette = 1;
            uint8_t reserved[15] = {};
            uint16_t rowBytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
            uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
        };
        static constexpr Configuration configuration;
        asm volatile("ldtilecfg %0" : : "m"(configuration));
    }
    HWY_INLINE ~Tiles() { asm volatile("tilerelease"); }
    Tiles(const Tiles &) = delete;
    Tiles &operator=(const Tiles &) = delete;

    template <int Tile>
    static HWY_INLINE void zero()
    {
        asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
    }

    template <int Tile>
    static HWY_INLINE void load(const float *rows, int64_t pitch)
    {
        asm volatile("tileloadd (%1,%2,4), %%tmm%c0"
                     :
                     : "i"(Tile), "r"(rows), "r"(pitch)
                     : "memory");
    }

    template <int Tile>
    static HWY_INLINE void store(float *rows,
                                 int64_t pitch) // NOLINT(readability-non-const-parameter)
    {
        asm volatile("tilestored %%tmm%c0, (%1,%2,4)"
                     :
                     : "i"(Tile), "r"(rows), "r"(pitch)
                     : "memory");
    }

    template <int Sums, int Windows, int Filters>
    static HWY_INLINE void addProducts()
    {
        asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                     :
                     : "i"(Sums), "i"(Windows), "i"(Filters));
    }
};

/// One or two tiles of windows by one or two of filters. The weights and `sums` have rows of
/// `width`.
HWY_INLINE void sumBlock(const Panel &panel, const float *input, bool isTall, const float *weights,
                         bool isWide, int64_t width, float *sums)
{
    enum : uint8_t { UpperLeft, UpperRight, LowerLeft, LowerRight, Upper, Lower, Left, Right };
    Tiles::zero<UpperLeft>();
    Tiles::zero<UpperRight>();
    Tiles::zero<LowerLeft>();
    Tiles::zero<LowerRight>();
    const int64_t step = panel.windowStep;
    for (const Run run : panel.runs) {
        for (int64_t k = run.offset; k < run.offset + run.length; k += kTileWords) {
            Tiles::load<Upper>(input + k, step);
            Tiles::load<Left>(weights, width);
            Tiles::addProducts<UpperLeft, Upper, Left>();
            if (isWide) {
                Tiles::load<Right>(weights + kTileWords, width);
                Tiles::addProducts<UpperRight, Upper, Right>();
            }
            if (isTall) {
                Tiles::load<Lower>(input + k + kTileWords * step, step);
                Tiles::addProducts<LowerLeft, Lower, Left>();
                if (isWide)
                    Tiles::addProducts<LowerRight, Lower, Right>();
            }
            weights += kTileWords * width;
        }
    }
    Tiles::store<UpperLeft>(sums, width);
    if (isWide)
        Tiles::store<UpperRight>(sums + kTileWords, width);
    if (isTall)
        Tiles::store<LowerLeft>(sums + kTileWords * width, width);
    if (isTall && isWide)
        Tiles::store<LowerRight>(sums + kTileWords * width + kTileWords, width);
}

/// Calls take(sums) for each window in turn. A tile's rows lie at even steps, so it also has those
/// between one row of a picture and the next, whose sums are dropped.
template <int Vectors, typename Take>
HWY_INLINE void multiplyInTiles(const Panel &panel, const float *input,
                                std::span<const int64_t> windows, const Take &take)
{
    HWY_ALIGN float sums[kRowsAtOnce][Vectors * kLanes];
    const Tiles tiles;
    while (!windows.empty()) {
        std::array<int, kRowsAtOnce> rows;
        size_t count = 0;
        for (int row = 0; row < kRowsAtOnce && count < windows.size(); ++row) {
            if (windows[count] == windows[0] + row * panel.windowStep)
                rows[count++] = row;
        }
        for (int v = 0; v < Vectors; v += 2)
            sumBlock(panel, input + windows[0], rows[count - 1] >= kTileWords,
                     panel.weights + v * kLanes, v + 1 < Vectors, Vectors * kLanes,
                     &sums[0][v * kLanes]);
        for (const int row : std::span(rows).first(count))
            take(sums[row]);
        windows = windows.subspan(count);
    }
}

#endif

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
