#include "engine/vision/results/label_names.h"

#include "engine/settings/labels/labels.h"

#include <glib.h>

#include <algorithm>
#include <functional>

namespace onnxinfer::vision {

std::vector<std::string> possibleLabels(std::span<const Stage> stages,
                                        std::span<const Object> objects)
{
    std::vector<std::string> labels;
    for (const Stage &stage : stages)
        labels.insert(labels.end(), stage.vocabulary->begin(), stage.vocabulary->end());
    for (const Object &object : objects)
        labels.push_back(object.kind.label);
    return labels;
}

std::vector<std::string> namesSelectingNone(std::vector<std::string> names,
                                            const std::vector<std::string> &labels)
{
    std::erase_if(names, [&](const std::string &name) {
        return std::ranges::any_of(labels, std::bind_front(selects, name));
    });
    return names;
}

std::vector<std::string> namesInOtherCase(const std::vector<std::string> &names,
                                          const std::string &label)
{
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string &name) {
        return name != label && g_ascii_strcasecmp(name.c_str(), label.c_str()) == 0;
    });
    return found;
}

} // namespace onnxinfer::vision
