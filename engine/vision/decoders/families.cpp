#include "engine/vision/decoders/families.h"

#include "engine/base/error.h"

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
std::vector<const Family *> familiesThatFit(const ModelDescription &model)
{
    std::vector<const Family *> families;
    Evidence strongest = Evidence::Shapes;
    for (const Family *family : kFamilies) {
        const auto head = family->match(model);
        if (!head || head->evidence() < strongest)
            continue;
        if (std::exchange(strongest, head->evidence()) != head->evidence())
            families.clear();
        families.push_back(family);
    }
    return families;
}

std::string familyNames()
{
    std::vector<std::string_view> names;
    for (const Family *family : kFamilies)
        names.emplace_back(family->name);
    return fmt::format("{}", fmt::join(names, ", "));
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
    std::string choices;
    for (const Family *family : familiesThatFit(model)) {
        choices += fmt::format("{} decoder={} ({})", choices.empty() ? "Set" : " or", family->name,
                               family->description);
    }
    if (!choices.empty())
        return choices;
    if (isBatched(model)) {
        return fmt::format("The first axis is a batch of {}, and a decoder reads one picture at a "
                           "time; export the model with a batch size of 1, or a free one",
                           model.outputs[0].type.shape[0]);
    }
    return fmt::format("Name its family with decoder ({}), describe its head in a .modelinfo, or "
                       "decode the tensors yourself with decoder=raw",
                       familyNames());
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
        const auto fitting = familiesThatFit(model);
        if (fitting.size() != 1) {
            fail("{} decoder fits {}. {}", fitting.empty() ? "no" : "more than one",
                 describe(model), advice(model));
        }
        name = fitting[0]->name;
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
