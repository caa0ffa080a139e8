// A detector's outputs and description, for the decoder's tests to fill.
#pragma once

#include "engine/base/error.h"
#include "engine/vision/decode/families.h"
#include "tests/vision/decoder_models.h"

#include <cmath>

namespace onnxinfer::test {

/// With all that a file can say about itself. 96x64 has 126 cells, or 128 with a fourth stride.
struct Detector : FakeModel {
    explicit Detector(const std::vector<Shape> &shapes, int width = 96, int height = 64)
        : FakeModel(width, height, shapes)
    {
    }

    Detector &keys(std::string_view pairs)
    {
        profile.settings = {pairs, "fake.modelinfo"};
        return *this;
    }
    Detector &says(const char *key, const char *value)
    {
        profile.facts.metadata[key] = value;
        return *this;
    }
    Detector &names(size_t count)
    {
        for (size_t i = 0; i < count; ++i)
            profile.labels.push_back("name" + std::to_string(i));
        return *this;
    }
    Detector &called(std::vector<std::string> list)
    {
        outputNames = std::move(list);
        return *this;
    }
    /// Describes the graph before the next output.
    Detector &ends(const OperatorNames &operators, std::set<int64_t> widths = {})
    {
        profile.facts.operators.insert(operators.begin(), operators.end());
        profile.facts.heads.push_back(operators);
        profile.facts.headWidths.push_back(std::move(widths));
        return *this;
    }
    Detector &uses(const OperatorNames &operators)
    {
        profile.facts.operators.insert(operators.begin(), operators.end());
        return *this;
    }
    /// Leaves the number of rows to the data.
    Detector &freeAxis(int axis)
    {
        free = axis;
        return *this;
    }

    void fill(int output, float value) const
    {
        std::ranges::fill(outputs[output].values<float>(), value);
    }
    void setColumn(int column, const std::vector<float> &values) const
    {
        for (size_t i = 0; i < values.size(); ++i)
            outputs[0].values<float>()[i * outputs[0].shape().back() + column] = values[i];
    }

    vision::ModelDescription described() const
    {
        vision::ModelDescription model = description();
        model.profile = std::make_shared<ModelProfile>(profile);
        for (size_t i = 0; i < outputNames.size(); ++i)
            model.outputs[i].name = outputNames[i];
        for (TensorInfo &output : model.outputs) {
            if (free >= 0 && free < output.type.rank())
                output.type.shape[free] = kFreeAxis;
        }
        return model;
    }
    std::vector<vision::Object> objects(const vision::DecodeSettings &settings = {}) const
    {
        vision::Results results;
        vision::Decoder(described(), settings).decode(outputs, mapping, std::nullopt, results);
        return results.objects;
    }
    /// Or why there is none.
    std::string family() const
    {
        try {
            return std::string(vision::Decoder(described(), {}).family());
        } catch (const Error &error) {
            return error.what();
        }
    }
    std::string input(Key<> key) const
    {
        const Settings settings = inputSettingsOf(chooseFamily(described(), "auto"), described());
        return settings.has(key) ? settings.find(key)->text : "";
    }

    ModelProfile profile;
    std::vector<std::string> outputNames;
    int free = -1;
};

inline auto isFound(const char *label, int classId, float score, vision::Box box)
{
    using namespace ::testing;
    return AllOf(Field(&vision::Object::kind, isKind(label, classId, score)),
                 isBox(box.x, box.y, box.w, box.h));
}

inline auto isKeypointAt(float x, float y, float score)
{
    using namespace ::testing;
    return FieldsAre(FieldsAre(FloatNear(x, 0.01f), FloatNear(y, 0.01f)), FloatNear(score, 1e-3f));
}

inline float logitOf(float probability)
{
    return std::log(probability / (1 - probability));
}

} // namespace onnxinfer::test
