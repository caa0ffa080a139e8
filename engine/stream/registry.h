// Things that are made once for each key, and live while anyone holds them.
#pragma once

#include "engine/base/interruptible_mutex.h"

#include <map>
#include <memory>
#include <string>

namespace onnxinfer {

/// Safe to use from any thread. Making one thing holds up only those who want the same.
template <typename T>
class Registry {
public:
    /// The one that there is, if it `isUsable`. Otherwise what `make` returns takes its place.
    template <typename IsUsable, typename Make>
    std::shared_ptr<T> get(const std::string &key, const IsUsable &isUsable, const Make &make)
    {
        const std::shared_ptr<Slot> slot = slotFor(key);
        const std::scoped_lock making(slot->making);
        if (auto known = slot->value.lock(); known && isUsable(*known))
            return known;
        std::shared_ptr<T> made = make();
        const std::scoped_lock lock(mutex_);
        slot->value = made;
        return made;
    }

private:
    struct Slot {
        InterruptibleMutex making;
        /// Written under both locks.
        std::weak_ptr<T> value;
    };

    std::shared_ptr<Slot> slotFor(const std::string &key)
    {
        const std::scoped_lock lock(mutex_);
        std::erase_if(slots_, [](const auto &entry) {
            return entry.second.use_count() == 1 && entry.second->value.expired();
        });
        return slots_.try_emplace(key, std::make_shared<Slot>()).first->second;
    }

    std::mutex mutex_; // Guards slots_.
    std::map<std::string, std::shared_ptr<Slot>> slots_;
};

} // namespace onnxinfer
