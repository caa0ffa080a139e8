#include "engine/vision/decode/parts/direct_points.h"

#include "engine/vision/decode/parts/clues.h"

namespace onnxinfer::vision {
namespace {

/// Outputs that are rows of points, one after another.
struct PointRows {
    std::vector<int> outputs;
    /// A letter for each of a row's values: x, y, s for the score, and any other for one to skip.
    std::string format;
    /// Nothing if the first values are to show them.
    std::optional<PointUnits> units;
    Evidence evidence = Evidence::OnlyIfNamed;
    std::string input = "fit=stretch";
    bool isSureOfColours = false;
    bool scoresAreLogits = false;
    /// One score for all the points: whether the subject is there at all.
    std::optional<int> presence;
};

class RegressedPointsHead : public Head {
public:
    RegressedPointsHead(const ModelDescription &model, PointRows rows)
        : rows_(std::move(rows)), size_{float(model.inputWidth), float(model.inputHeight)},
          presenceIsLogit_(rows_.presence && !endsInProbabilities(model, *rows_.presence))
    {
        for (const int output : rows_.outputs)
            count_ += int(model.outputs[output].type.count() / std::ssize(rows_.format));
        if (const auto stated = model.profile->settings.choice<PointUnits>("point-units"))
            rows_.units = stated;
        rows_.scoresAreLogits |= statedActivation(model) == Activation::Sigmoid;
    }

    Evidence evidence() const override { return rows_.evidence; }
    std::string inputSettings() const override { return rows_.input; }
    bool isSureOfColours() const override { return rows_.isSureOfColours; }
    void specialise(Family &family) const override { family.freeSize = ""; }
    int classCount() const override { return count_; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        float presence = rows_.presence ? outputs[*rows_.presence][0] : 1;
        presence = presenceIsLogit_ ? sigmoid(presence) : presence;
        const std::string &format = rows_.format;
        const size_t x = format.find('x'), y = format.find('y'), s = format.find('s');

        Findings findings;
        for (const int output : rows_.outputs) {
            for (auto row = outputs[output]; !row.empty(); row = row.subspan(format.size())) {
                const float own = s == format.npos        ? 1
                                  : rows_.scoresAreLogits ? sigmoid(row[s])
                                                          : row[s];
                findings.keypoints.push_back(
                    {{row[x], row[y]}, std::clamp(own * presence, 0.0f, 1.0f)});
            }
        }
        if (!rows_.units)
            rows_.units = unitsOf(findings.keypoints);
        if (rows_.units == PointUnits::Signed)
            transform(findings, {size_.x / 2, 0, size_.x / 2, 0, size_.y / 2, size_.y / 2});
        else if (rows_.units != PointUnits::Pixels)
            transform(findings, {.xx = size_.x, .yy = size_.y});
        return findings;
    }

private:
    static std::optional<PointUnits> unitsOf(std::span<const Keypoint> points)
    {
        int balance = 0;
        for (const auto &[position, score] : points) {
            if (const float farthest = std::max(position.x, position.y); std::isnormal(farthest))
                balance += farthest > 2 ? 2 : -1;
        }
        if (balance == 0)
            return std::nullopt;
        return balance > 0 ? PointUnits::Pixels : PointUnits::Normalized;
    }

    PointRows rows_;
    Point size_;
    bool presenceIsLogit_;
    int count_ = 0;
};

/// SimCC, as in RTMPose: for each point, one row of scores over x and one over y.
class AxisScoresHead : public Head {
public:
    AxisScoresHead(const ModelDescription &model, int across, int down)
        : outputs_{across, down}, count_(int(model.outputs[across].type.shape[1])),
          binsPerPixel_(float(model.outputs[across].type.shape[2]) / float(model.inputWidth)),
          evidence_(isCalled(model, across, {"simcc"}) ? Evidence::Names : Evidence::Shapes),
          input_(withColours(model, kTopDownLayout, kImageNetColours))
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return count_; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.keypoints = std::vector<Keypoint>(count_)};
        for (int i = 0; i < count_; ++i) {
            const auto [x, scoreOfX] = peakOf(outputs[outputs_[0]], i);
            const auto [y, scoreOfY] = peakOf(outputs[outputs_[1]], i);
            findings.keypoints[i] = {{x, y}, std::clamp(std::min(scoreOfX, scoreOfY), 0.0f, 1.0f)};
        }
        return findings;
    }

private:
    std::pair<float, float> peakOf(std::span<const float> values, int point) const
    {
        const size_t bins = values.size() / count_;
        const auto row = values.subspan(point * bins, bins);
        const auto peak = std::ranges::max_element(row);
        return {float(peak - row.begin()) / binsPerPixel_, *peak};
    }

    std::array<int, 2> outputs_;
    int count_;
    float binsPerPixel_;
    Evidence evidence_;
    std::string input_;
};

std::unique_ptr<Head> matchAxisScores(const ModelDescription &model)
{
    if (model.outputs.size() != 2)
        return nullptr;
    const int first = isCalled(model, 0, {"_y"}) ? 1 : 0;
    for (const int across : {first, 1 - first}) {
        const Shape &shape = model.outputs[across].type.shape;
        for (const int64_t bins : {2, 1, 3}) {
            if (fits(shape, {1, kFreeAxis, bins * model.inputWidth}) && shape[1] > 0 &&
                model.outputs[1 - across].type.shape ==
                    Shape{1, shape[1], bins * model.inputHeight})
                return std::make_unique<AxisScoresHead>(model, across, 1 - across);
        }
    }
    return nullptr;
}

/// Known by the side of their square input and the lengths of their first vectors. A lone number
/// after the points says whether the subject is there.
std::optional<PointRows> mediaPipeRows(const ModelDescription &model)
{
    struct Kind {
        int side;
        std::vector<int64_t> lengths;
        const char *format;
        std::string_view colours;
    };
    static const Kind kinds[] = {
        {224, {63}, "xyz", kUnitRgb},     {256, {63}, "xyz", kUnitRgb},   // A hand.
        {192, {1404}, "xyz", kUnitRgb},   {256, {1434}, "xyz", kUnitRgb}, // A face.
        {64, {213, 15}, "xyz", kUnitRgb},                                 // An eye, and its iris.
        {256, {195}, "xyzsp", kUnitRgb},                                  // A body.
    };
    const auto vectorOf = [&](int64_t length) -> std::optional<int> {
        for (int i = 0; i < std::ssize(model.outputs); ++i) {
            if (const TensorType &type = model.outputs[i].type;
                isVector(type.shape) && type.count() == length &&
                !isLastMadeBy(model, i, {"Softmax", "LogSoftmax"}))
                return i;
        }
        return std::nullopt;
    };
    for (const auto &[side, lengths, format, colours] : kinds) {
        PointRows rows{.format = format,
                       .evidence = Evidence::Graph,
                       .input = withColours(model, "fit=stretch", colours),
                       .isSureOfColours = true,
                       .scoresAreLogits = true,
                       .presence = vectorOf(1)};
        for (const int64_t length : lengths) {
            if (const auto output = vectorOf(length))
                rows.outputs.push_back(*output);
        }
        if (model.inputWidth == side && model.inputHeight == side && !hasLabels(model) &&
            rows.outputs.size() == lengths.size() && (rows.presence || lengths.size() > 1))
            return rows;
    }
    return std::nullopt;
}

/// The one output that is stated, or is alone, or shows an outline.
std::optional<int> outputOfPoints(const ModelDescription &model)
{
    if (const auto output = soleOutput(model))
        return output;
    // PFLD also gives the map that helped in its training, and others a pose.
    if (model.outputs.size() > 3)
        return std::nullopt;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        if (outlineShownBy(model, i))
            return i;
    }
    return std::nullopt;
}

std::optional<PointRows> regressedRows(const ModelDescription &model)
{
    const auto output = outputOfPoints(model);
    if (!output)
        return std::nullopt;
    const TensorType &type = model.outputs[*output].type;
    if (type.rank() < 2 || type.shape[0] != 1 || !isConcrete(type.shape))
        return std::nullopt;

    const bool isFlat = isVector(type.shape);
    PointRows rows{{*output}, !isFlat && type.shape.back() == 3 ? "xys" : "xy"};
    if (type.shape == Shape{1, 1, 17, 3}) {
        rows = {{*output},
                "yxs",
                PointUnits::Normalized,
                Evidence::Shapes,
                "color-order=rgb scale=1 fit=letterbox pad-value=0",
                true};
    } else if (auto outline = outlineShownBy(model, *output)) {
        rows = {{*output}, std::move(outline->format), outline->units, Evidence::Graph};
    }

    const Settings &settings = model.profile->settings;
    rows.format = settings.text("point-format").value_or(rows.format);
    if (std::ranges::count(rows.format, 'x') != 1 || std::ranges::count(rows.format, 'y') != 1)
        settings.refuse("point-format", "but must have a letter for each of a point's values, with "
                                        "one x and one y, such as xy or yxs");
    const int64_t length = std::ssize(rows.format);
    const bool hasWholeRows =
        isFlat ? type.count() % length == 0 : type.shape.back() == length && type.count() > 0;
    return hasWholeRows ? std::optional(rows) : std::nullopt;
}

/// The mean distance between values that are `lag` apart, over that between any two. The values of
/// each place in a point are compared among themselves.
float roughnessOf(std::span<const Spread> values, size_t lag)
{
    double near = 0;
    double far = 0;
    for (size_t i = lag; i < values.size(); ++i) {
        near +=
            std::abs(values[i].mean - values[i - lag].mean) * double(values.size()) / double(lag);
        for (size_t j = i % lag; j < values.size(); j += lag)
            far += std::abs(values[i].mean - values[j].mean);
    }
    return far > 0 ? float(near / far) : 1;
}

} // namespace

std::optional<Outline> outlineShownBy(const ModelDescription &model, int output)
{
    // By chance, fewer could seem to make a shape.
    constexpr int64_t fewestValues = 36;
    constexpr int64_t mostValues = 1500;
    constexpr float mostRoughness = 0.62f;

    const TensorType &type = model.outputs[output].type;
    const bool isFlat = isVector(type.shape);
    if (!isFlat || type.count() < fewestValues || type.count() > mostValues ||
        type.count() == 1000 || hasLabels(model) || isLastMadeBy(model, output, {"Softmax"}))
        return std::nullopt;
    const OutputBehaviour *behaviour = behaviourOf(model, output);
    if (!behaviour)
        return std::nullopt;
    const auto axis =
        std::ranges::find(behaviour->axes, size_t(type.count()), &std::vector<Spread>::size);
    if (axis == behaviour->axes.end())
        return std::nullopt;

    // With a lag of 1, all x come before all y.
    const size_t lag =
        std::ranges::min({1, 2, 3}, {}, [&](int tried) { return roughnessOf(*axis, tried); });
    if (lag == 1 || axis->size() % lag != 0 || roughnessOf(*axis, lag) > mostRoughness)
        return std::nullopt;

    float least = INFINITY;
    float most = -INFINITY;
    for (size_t i = 0; i < axis->size(); i += lag) {
        least = std::min({least, (*axis)[i].mean, (*axis)[i + 1].mean});
        most = std::max({most, (*axis)[i].mean, (*axis)[i + 1].mean});
    }
    const auto side = float(std::max(model.inputWidth, model.inputHeight));
    const auto spans = [&](float low, float high) {
        const float room = high - low;
        return least > low - room / 8 && most < high + room / 8 && least < low + room * 0.45f &&
               most > high - room * 0.45f;
    };
    const std::string format = lag == 2 ? "xy" : "xyz";
    if (spans(0, 1) || spans(0, side))
        return Outline{format, most > 2 ? PointUnits::Pixels : PointUnits::Normalized};
    // Within a half either way, they could as well count from the centre in whole sides.
    if (spans(-1, 1) && std::max(-least, most) > 0.55f)
        return Outline{format, PointUnits::Signed};
    return std::nullopt;
}

std::unique_ptr<Head> matchDirectPoints(const ModelDescription &model)
{
    if (auto head = matchAxisScores(model))
        return head;
    const Settings &settings = model.profile->settings;
    auto rows = settings.has("output") || settings.has("point-format") ? std::nullopt
                                                                       : mediaPipeRows(model);
    if (!rows)
        rows = regressedRows(model);
    return rows ? std::make_unique<RegressedPointsHead>(model, std::move(*rows)) : nullptr;
}

} // namespace onnxinfer::vision
