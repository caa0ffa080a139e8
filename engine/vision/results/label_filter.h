// A list of labels that the user has given, and whether objects can have them.
#pragma once

#include "engine/vision/results/results.h"

namespace onnxinfer::vision {

class LabelFilter {
public:
    /// With no names, it admits all. `owner` is what messages call the list.
    explicit LabelFilter(std::string owner = {}, std::vector<std::string> wanted = {})
        : owner_(std::move(owner)), wanted_(std::move(wanted))
    {
    }

    bool admits(const std::string &label) const;
    /// What a frame shows to be wrong with the names, perhaps not for the first time. These are no
    /// errors, since an application or another element may add objects with any label.
    std::vector<std::string> review(const Results &results);

private:
    std::vector<std::string> unknownNames(const Results &results) const;
    std::string unknownName(const std::string &name, const std::string &nearest) const;

    std::string owner_;
    std::vector<std::string> wanted_;
    std::vector<Vocabulary> reviewed_;
};

} // namespace onnxinfer::vision
