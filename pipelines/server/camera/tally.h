// A camera's counts since its rules were first set.
#pragma once

#include "engine/vision/results/events.h"

#include <map>
#include <mutex>

namespace onnxinfer::server {

/// What a rule has counted in some time.
struct Totals {
    /// `type` and `direction` are an event's, by their names.
    static bool counts(std::string_view type) { return type == "cross" || type == "enter"; }
    void add(std::string_view type, std::string_view direction, int64_t count = 1)
    {
        if (type == "cross")
            (direction == "forward" ? forward : backward) += count;
        else if (type == "enter")
            entered += count;
    }

    bool operator==(const Totals &) const = default;

    int64_t forward = 0;
    int64_t backward = 0;
    int64_t entered = 0;
};

/// It outlasts the camera's restarts and, through the store, the server's. For any thread.
class Tally {
public:
    void add(const std::string &rule, std::string_view type, std::string_view direction,
             int64_t count = 1)
    {
        const std::scoped_lock lock(mutex_);
        totals_[rule].add(type, direction, count);
    }

    /// Leaves `inside` as it is.
    void fill(std::vector<vision::RuleCounts> &rules)
    {
        const std::scoped_lock lock(mutex_);
        for (vision::RuleCounts &counts : rules) {
            const Totals &totals = totals_[counts.rule->name];
            counts.forward = totals.forward;
            counts.backward = totals.backward;
            counts.entered = totals.entered;
        }
    }

private:
    std::mutex mutex_; // Guards totals_.
    std::map<std::string, Totals> totals_;
};

} // namespace onnxinfer::server
