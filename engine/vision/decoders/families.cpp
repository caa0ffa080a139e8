#include "engine/vision/decoders/families.h"

#include "engine/base/error.h"
#include "engine/vision/decoders/grid.h"

#include <fmt/format.h>

#include <utility>

namespace onnxinfer::vision {

#define FAMILY(name) extern const Family name;
#include "engine/vision/decoders/families.inc"
#undef FAMILY

namespace {

constexpr const Family *kFamilies[] = {
#define FAMILY(name) &(name),
#include "engine/vision/decoders/families.inc"
#undef FAMILY
};

/// Those with the strongest evidence.
std::vector<std::string_view> familiesThatFit(const ModelDescription &model)
{
    std::vector<std::string_view> names;
    Evidence strongest = Evidence::Shapes;
    for (const Family *family : kFamilies) {
        const auto head = family->match(model);
        if (!head || head->evidence() < strongest)
            continue;
        if (std::exchange(strongest, head->evidence()) != head->evidence())
            names.clear();
        names.emplace_back(family->name);
    }
    return names;
}

std::string familyNames()
{
    std::vector<std::string_view> names;
    for (const Family *family : kFamilies)
        names.emplace_back(family->name);
    return fmt::format("{}", fmt::join(names, ", "));
}

/// The name of a well-known family without a decoder whose shape an output has, or null.
const char *lookalike(const ModelDescription &model)
{
    for (const TensorInfo &output : model.outputs) {
        for (const int coarsestStride : {32, 64}) {
            const int64_t cells = pyramidCells(model, coarsestStride);
            if (fits(output.type.shape, {1, kFreeAxis, cells}))
                return "YOLOv8 or YOLO11";
            if (fits(output.type.shape, {1, 3 * cells, kFreeAxis}))
                return "YOLOv5 or YOLOv7";
        }
    }
    return nullptr;
}

/// Whether some family would fit if the first axis of every output were 1.
bool isBatched(ModelDescription model)
{
    for (TensorInfo &output : model.outputs) {
        if (output.type.rank() < 2 || output.type.shape[0] < 2)
            return false;
        output.type.shape[0] = 1;
    }
    return !familiesThatFit(model).empty();
}

/// What to do about a model whose family was not found, or not the one named.
std::string advice(const ModelDescription &model)
{
    if (const auto names = familiesThatFit(model); !names.empty())
        return fmt::format("Set decoder={}, which fits", fmt::join(names, " or decoder="));
    if (isBatched(model)) {
        return fmt::format("The first axis is a batch of {}, and a decoder reads one picture at a "
                           "time; export the model with a batch size of 1, or a free one",
                           model.outputs[0].type.shape[0]);
    }
    const std::string remedy = fmt::format(
        "a model of a supported family ({}), or read the tensors from onnxinfer with an appsink",
        familyNames());
    if (const char *name = lookalike(model))
        return fmt::format("That looks like {}, which has no decoder yet; use {}", name, remedy);
    return "Use " + remedy;
}

std::string describe(const ModelDescription &model)
{
    return fmt::format("the model '{}', which turns a {}x{} picture into {}", model.name,
                       model.inputWidth, model.inputHeight, toString(model.outputs));
}

} // namespace

std::vector<DecoderFamily> decoderFamilies()
{
    std::vector<DecoderFamily> families;
    for (const Family *family : kFamilies)
        families.push_back({family->name, family->description});
    return families;
}

Settings familyInputSettings(const ModelDescription &model, std::string_view decoder)
{
    try {
        const FamilyMatch match = chooseFamily(model, decoder);
        return {match.head->inputSettings(), fmt::format("the family {}", match.family.name)};
    } catch (const Error &) {
        // Whoever decodes will say why.
        return {};
    }
}

FamilyMatch chooseFamily(const ModelDescription &model, std::string_view name)
{
    if (name == "auto") {
        const auto names = familiesThatFit(model);
        if (names.size() != 1) {
            fail("{} decoder fits {}. {}", names.empty() ? "no" : "more than one", describe(model),
                 advice(model));
        }
        name = names[0];
    }
    for (const Family *family : kFamilies) {
        if (family->name != name)
            continue;
        if (FamilyMatch match{*family, family->match(model)}; match.head) {
            match.head->specialise(match.family);
            return match;
        }
        fail("decoder={} does not fit {}: it expects {}. {}", name, describe(model),
             family->expectation(model), advice(model));
    }
    fail("there is no decoder called '{}'; choose auto or one of {}", name, familyNames());
}

} // namespace onnxinfer::vision
