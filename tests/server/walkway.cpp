#include "tests/server/walkway.h"

#include "engine/base/error.h"
#include "tests/support/model_builder.h"

namespace onnxinfer::test {

std::string walkwayCamera(const std::string &name, const std::string &uri, const std::string &keys)
{
    return fmt::format("[line door]\ncamera={0}\npoints=0.5,0;0.5,1\n"
                       "[camera {0}]\nuri={1}\nmodels=follower\ntimeout-ms=60000\n{2}",
                       name, uri, keys);
}

// Its first cell has the mean, over the bright pixels, of their place, a size and a score.
Walkway::Walkway()
{
    constexpr int64_t kSide = 64;
    constexpr int64_t kCells = 84;
    const auto scalar = [](float value) {
        const Tensor tensor({DataType::Float32, {1}});
        tensor.values<float>()[0] = value;
        return tensor;
    };
    const Tensor boxes({DataType::Float32, {kSide * kSide, 5}});
    for (int y = 0; y < kSide; ++y) {
        for (int x = 0; x < kSide; ++x) {
            std::ranges::copy(std::array{float(x) + 0.5f, float(y) + 0.5f, 10.f, 16.f, 0.9f},
                              &boxes.values<float>()[(y * kSide + x) * 5]);
        }
    }
    const Tensor first({DataType::Float32, {1, 1, kCells}});
    std::ranges::fill(first.values<float>(), 0);
    first.values<float>()[0] = 1;
    ModelBuilder(11)
        .input("images", {DataType::Float32, {1, 3, kSide, kSide}})
        .metadata("author", "Ultralytics")
        .metadata("task", "detect")
        .metadata("stride", "32")
        .metadata("names", "{0: 'person'}")
        .constant("white", scalar(0.8f))
        .constant("one", scalar(1))
        .constant("boxes", boxes)
        .constant("first", first)
        .node("ReduceMin", {"images"}, {"grey"}, {{"axes", Shape{1}}})
        .node("Greater", {"grey", "white"}, {"isBright"})
        .node("Cast", {"isBright"}, {"bright"}, {{"to", int64_t{1}}})
        .node("Flatten", {"bright"}, {"row"})
        .node("ReduceSum", {"row"}, {"area"})
        .node("Max", {"area", "one"}, {"divisor"})
        .node("MatMul", {"row", "boxes"}, {"sums"})
        .node("Div", {"sums", "divisor"}, {"box"})
        .node("Unsqueeze", {"box"}, {"column"}, {{"axes", Shape{2}}})
        .node("Mul", {"column", "first"}, {"output0"})
        .output("output0", {DataType::Float32, {1, 5, kCells}})
        .save(folder.path() / "follower.onnx");
}

std::string Walkway::output(const Strings &command) const
{
    Process process(command, folder.path() / "tool");
    EXPECT_EQ(process.wait(), 0) << command.front() << ' ' << command.back();
    EXPECT_EQ(process.errors(), "") << command.back();
    return process.output();
}

std::filesystem::path Walkway::film(const std::string &name, double start, double length,
                                    const Strings &options) const
{
    // The stripes move, so that no two frames are alike.
    const std::string scene = fmt::format(
        "color=black:{}x{}:10:{},geq=lum='60+mod(X*Y+7*N*X+N,37)':cb=128:cr=128[ground];"
        "color=white:24x40:10[figure];[ground][figure]overlay=x='92*(t-{})-24':y=50:shortest=1["
        "out0];"
        "sine=r=16000:d={}[out1]",
        kWidth, kHeight, length, start, length);
    Strings command{"ffmpeg", "-v", "error", "-f", "lavfi", "-i", scene, "-pix_fmt", "yuv420p"};
    command.insert(command.end(), options.begin(), options.end());
    command.push_back(folder.path() / name);
    output(command);
    return folder.path() / name;
}

Strings Walkway::streamsOf(const std::filesystem::path &file) const
{
    return linesOf(output({"ffprobe", "-v", "error", "-show_entries", "stream=codec_name", "-of",
                           "default=nw=1:nk=1", file}));
}

std::vector<std::optional<double>> Walkway::figureIn(const std::filesystem::path &file) const
{
    const std::string pixels =
        output({"ffmpeg", "-v", "error", "-i", file, "-an", "-fps_mode", "passthrough",
                "-enc_time_base", "1/90000", "-s", fmt::format("{}x{}", kWidth, kHeight),
                "-pix_fmt", "gray", "-f", "rawvideo", "-"});
    std::vector<std::optional<double>> places;
    for (size_t start = 0; start < pixels.size(); start += size_t{kWidth} * kHeight) {
        double sum = 0;
        int count = 0;
        for (int i = 0; i < kWidth * kHeight; ++i) {
            if (uint8_t(pixels.at(start + i)) > 200) {
                sum += i % kWidth + 0.5;
                ++count;
            }
        }
        places.push_back(count > 0 ? std::optional(sum / count / kWidth) : std::nullopt);
    }
    return places;
}

std::vector<server::EventRecord> Walkway::stored(const std::string &camera, const std::string &type)
{
    std::vector<server::EventRecord> events = archive.eventsAfter(0, 100'000);
    std::erase_if(events, [&](const server::EventRecord &event) {
        return event.kind.camera != camera || (!type.empty() && event.kind.type != type);
    });
    return events;
}

server::EventRecord Walkway::awaitEvent(const std::string &camera, const std::string &type,
                                        size_t count)
{
    await(fmt::format("{} at {}", type, camera),
          [&] { return stored(camera, type).size() >= count; });
    return stored(camera, type).at(count - 1);
}

std::filesystem::path Walkway::fileOf(const std::optional<server::MediaName> &name)
{
    const auto file = name ? archive.fileOf(*name) : std::nullopt;
    if (!file)
        fail("a snapshot or a clip is missing");
    return *file;
}

} // namespace onnxinfer::test
