// Frames in memory:DMABuf. A memfd stands in for each dma-buf, and a layer for a driver that
// imports.
#include "tests/elements/boards/boards.h"
#include "tests/elements/gpu/support.h"
#include "tests/elements/inference/noise_frames.h"

#include <gst/allocators/gstdmabuf.h>

#include <sys/mman.h>
#include <unistd.h>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

constexpr const char *kLayersVariable = "VK_INSTANCE_LAYERS";
constexpr const char *kDmaBufFields = "format=NV12,width=38,height=22,framerate=10/1";

/// With `lead` bytes before the pixels, in a file whose size is a multiple of `granule`.
BufferPtr inDmaBuf(GstBuffer *frame, size_t lead, size_t granule)
{
    const std::vector<std::byte> bytes = valuesOf<std::byte>(frame);
    const size_t size = GST_ROUND_UP_N(lead + bytes.size(), granule);
    const int fd = memfd_create("frame", MFD_CLOEXEC);
    require(ftruncate(fd, off_t(size)) == 0 &&
                pwrite(fd, bytes.data(), bytes.size(), off_t(lead)) == std::ssize(bytes),
            "cannot fill a memfd");
    GstMemory *memory = gst_dmabuf_allocator_alloc(
        ObjectPtr<GstAllocator>(gst_dmabuf_allocator_new()).get(), fd, size);
    gst_memory_resize(memory, gssize(lead), bytes.size());
    BufferPtr copy(gst_buffer_copy(frame));
    gst_buffer_replace_all_memory(copy.get(), memory);
    return copy;
}

class DmaBufFrames : public Test {
protected:
    ~DmaBufFrames() override { setenv(kLayersVariable, usualLayers_.c_str(), 1); }

    static void letTheDriverImport()
    {
        setenv(kLayersVariable, "VK_LAYER_ONNXINFER_tests_with_dma_buf", 1);
    }

    /// Sends one frame twice. Expects what the model makes of it in system memory.
    Stats run(const std::string &properties, size_t granule = 4096, bool losesDevice = false) const
    {
        const std::string plain = fmt::format("video/x-raw,{}", kDmaBufFields);
        const BufferPtr frame =
            paddedNoise(parseVideoCaps(CapsPtr(gst_caps_from_string(plain.c_str())).get()));
        const BufferPtr dmaBuf = inDmaBuf(frame.get(), 100, granule);

        Pipeline pipeline(fmt::format(
            "appsrc name=in ! {} ! onnxinfer name=infer device=gpu model={} {} ! appsink name=out",
            kConvert, models.convolvedEcho(), properties));
        pipeline.setState(GST_STATE_PLAYING);
        const auto outputFor = [&](GstBuffer *input) {
            pipeline.push(ref(input));
            return valuesOf<float>(gst_sample_get_buffer(pipeline.pull().get()));
        };
        pipeline.setCaps(fmt::format("video/x-raw(memory:DMABuf),{}", kDmaBufFields));
        std::vector outputs(1, outputFor(dmaBuf.get()));
        if (losesDevice)
            test::gpuControls().loseDevice();
        outputs.push_back(outputFor(dmaBuf.get()));
        const Stats stats = statsOf(pipeline);
        pipeline.setCaps(plain);
        EXPECT_THAT(outputs, Each(Pointwise(FloatNear(1.01f), outputFor(frame.get()))));
        return stats;
    }

    GpuModels models;

private:
    std::string usualLayers_ = std::getenv(kLayersVariable);
};

TEST_F(DmaBufFrames, AreImportedWhereTheDriverCan)
{
    letTheDriverImport();
    EXPECT_EQ(run(""), (Stats{"gpu", 0, 0, 2 + kFirstCheck}));
}

TEST_F(DmaBufFrames, AreTakenFromAForeignDeviceAndHandedBack)
{
    letTheDriverImport();
    run("");
    // Each of two planes of two frames, both ways.
    EXPECT_EQ(test::gpuControls().foreignHandOvers, 8u);
}

TEST_F(DmaBufFrames, AreMappedWhereItCannotOrRefuses)
{
    EXPECT_EQ(run(""), (Stats{"gpu", 0, 2, 2 + kFirstCheck}));
    letTheDriverImport();
    EXPECT_EQ(run("", 1), (Stats{"gpu", 0, 2, 2 + kFirstCheck}));
}

TEST_F(DmaBufFrames, ServeAModelOnTheCpuAndOutlastAFallback)
{
    letTheDriverImport();
    EXPECT_EQ(run("device=cpu"), (Stats{"cpu", 0, 0, 0}));
    EXPECT_EQ(run("", 4096, true), (Stats{"cpu", 1, 0, 1 + kFirstCheck}));
}

TEST_F(DmaBufFrames, OfADecoderAreImportedIfTheyAreLinearAndUnpackedIfNot)
{
    letTheDriverImport();
    for (const auto &[decoder, uploads] : {std::pair{"radeondec", 0}, {"pi5h265dec", 3}}) {
        SCOPED_TRACE(decoder);
        const PosedBoard board(decoder);
        const auto outputOn = [&, decoder = decoder, uploads = uploads](const std::string &device) {
            const Pipeline pipeline(fmt::format("{} ! {} ! {} ! onnxinfer name=infer device={} "
                                                "model={} ! appsink name=out sync=false",
                                                kCodedSource, decoder, kConvert, device,
                                                models.convolvedEcho()));
            pipeline.setState(GST_STATE_PLAYING);
            std::vector<float> output;
            while (const SamplePtr sample = pipeline.pull())
                output = valuesOf<float>(gst_sample_get_buffer(sample.get()));
            if (device == "gpu") {
                EXPECT_THAT(capsBeforeConvert(pipeline), HasSubstr("DMA_DRM"));
                EXPECT_EQ(statsOf(pipeline).uploads, uploads);
            }
            return output;
        };
        EXPECT_THAT(outputOn("gpu"),
                    AllOf(Not(IsEmpty()), Pointwise(FloatNear(1.01f), outputOn("cpu"))));
    }
}

TEST_F(DmaBufFrames, AreNotPreferredToSystemMemory)
{
    const Pipeline pipeline(kConvert + " ! fakesink");
    const CapsPtr offered(gst_caps_from_string("video/x-raw(memory:DMABuf); video/x-raw"));
    const CapsPtr taken(
        gst_pad_query_caps(GST_PAD(pipeline.element("convert")->sinkpads->data), offered.get()));
    EXPECT_THAT(toString(taken.get()),
                AllOf(StartsWith("video/x-raw,"), HasSubstr("memory:DMABuf")));
}

} // namespace
} // namespace onnxinfer::gst
