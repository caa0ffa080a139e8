// Collecting everything that is wrong with a model, so that the user hears of it all at once.
#pragma once

#include "engine/base/error.h"

#include <utility>
#include <vector>

namespace onnxinfer::importer {

class Problems {
public:
    void add(const std::string &problem)
    {
        // Once the memory is spent, every node runs into that.
        if (problem.ends_with("max-memory-mb") && std::exchange(isOutOfMemory_, true))
            return;
        if (++count_ <= kMostListed)
            listed_.push_back(assumption_ + problem);
    }

    /// Begins every later problem.
    void assume(std::string assumption) { assumption_ = std::move(assumption); }

    bool isEmpty() const { return count_ == 0; }

    /// Throws if there are any.
    void raise() const
    {
        if (count_ == 0)
            return;
        if (count_ == 1)
            throw Error(listed_.front());
        std::string text = fmt::format("it has {} problems:", count_);
        for (const std::string &problem : listed_)
            text += "\n  - " + problem;
        if (count_ > kMostListed)
            text += fmt::format("\n  - and {} more", count_ - kMostListed);
        throw Error(text);
    }

private:
    static constexpr size_t kMostListed = 50;

    std::vector<std::string> listed_;
    std::string assumption_;
    size_t count_ = 0;
    bool isOutOfMemory_ = false;
};

} // namespace onnxinfer::importer
