// Recorded outputs of trained networks, against what their makers' own code finds in them.
//
// A file in trained/ lists only the rows near or above the threshold, and the rest is `fill`. A row
// is [index, its first values, [[column, value], ...]]. The `objects` are what the `peer` made of
// the whole outputs, best first, with boxes as x, y, w, h in the picture's pixels.
#include "engine/base/file.h"
#include "tests/vision/detector_model.h"

#include <nlohmann/json.hpp>

#include <cstdlib>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

struct Recording {
    const char *file;
    const char *family;
    std::string_view fit;
};

void PrintTo(const Recording &recording, std::ostream *stream)
{
    *stream << recording.file;
}

void restoreOutput(const nlohmann::json &output, const Tensor &tensor)
{
    std::vector<float> values(tensor.values<float>().size(), output.at("fill").get<float>());
    const bool transposed = output.value("transposed", false);
    const auto width = size_t(tensor.shape().back());
    for (const nlohmann::json &row : output.at("rows")) {
        const size_t index = row.at(0);
        const auto cell = [&](size_t column) -> float & {
            return values.at(transposed ? column * width + index : index * width + column);
        };
        for (size_t column = 0; column < row.at(1).size(); ++column)
            cell(column) = row.at(1).at(column);
        for (const nlohmann::json &pair : row.at(2))
            cell(pair.at(0)) = pair.at(1);
    }
    std::ranges::copy(values, tensor.values<float>().begin());
}

/// With no metadata and no graph, so the family and the labels follow from the outputs alone.
Detector recordedDetector(const nlohmann::json &recorded, std::string_view fit)
{
    const nlohmann::json &outputs = recorded.at("outputs");
    std::vector<Shape> shapes;
    std::vector<std::string> names;
    for (const nlohmann::json &output : outputs) {
        shapes.push_back(output.at("shape").get<Shape>());
        names.push_back(output.at("name"));
    }
    const auto [inputWidth, inputHeight] = recorded.at("input").get<std::array<int, 2>>();
    Detector model(shapes, inputWidth, inputHeight);
    model.called(std::move(names));
    for (size_t i = 0; i < outputs.size(); ++i)
        restoreOutput(outputs[i], model.outputs[i]);

    const auto [width, height] = recorded.at("picture").get<std::array<int, 2>>();
    model.mapping.region = {0, 0, width, height};
    vision::Affine &toFrame = model.mapping.toFrame;
    toFrame.xx = float(width) / float(inputWidth);
    toFrame.yy = float(height) / float(inputHeight);
    if (fit == "letterbox") {
        toFrame.xx = toFrame.yy = std::max(toFrame.xx, toFrame.yy);
        toFrame.x0 = (float(width) - toFrame.xx * float(inputWidth)) / 2;
        toFrame.y0 = (float(height) - toFrame.yy * float(inputHeight)) / 2;
    }
    return model;
}

class TrainedDetector : public TestWithParam<Recording> {};

TEST_P(TrainedDetector, FindsWhatItsMakersCodeFinds)
{
    const char *folder = std::getenv("ONNXINFER_RECORDINGS");
    ASSERT_TRUE(folder) << "ONNXINFER_RECORDINGS must name tests/vision/trained";
    const auto recorded = nlohmann::json::parse(
        readFile(std::filesystem::path(folder) / GetParam().file, "recording", 1 << 20));
    const Detector model = recordedDetector(recorded, GetParam().fit);
    ASSERT_EQ(model.family(), GetParam().family);
    EXPECT_EQ(model.input("fit"), GetParam().fit);

    const nlohmann::json &expected = recorded.at("objects");
    const auto objects = model.objects();
    ASSERT_EQ(objects.size(), expected.size());
    for (size_t i = 0; i < objects.size(); ++i) {
        const nlohmann::json &peer = expected[i];
        SCOPED_TRACE(peer.dump());
        const std::string label = peer.at("label");
        EXPECT_THAT(objects[i].kind, isKind(label.c_str(), peer.at("class"), peer.at("score")));
        const auto side = [&](size_t index) { return FloatNear(peer.at("box").at(index), 0.1f); };
        EXPECT_THAT(objects[i].box, FieldsAre(side(0), side(1), side(2), side(3)));
    }
}

INSTANTIATE_TEST_SUITE_P(Street, TrainedDetector,
                         Values(Recording{"yolov5n.json", "yolov5", "letterbox"},
                                Recording{"yolov8n.json", "yolov8", "letterbox"},
                                Recording{"detr-resnet-50.json", "detr", "stretch"}),
                         [](const auto &test) { return std::string(test.param.family); });

} // namespace
} // namespace onnxinfer::test
