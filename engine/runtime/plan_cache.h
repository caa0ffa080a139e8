// The plans that a model has made, for the shapes that its inputs and its data have taken.
#pragma once

#include "engine/base/interruptible_mutex.h"
#include "engine/onnx/lowering.h"
#include "engine/runtime/backend.h"

namespace onnxinfer {

/// One stage of a model, planned for one set of shapes, with the sessions that nobody is using.
/// Safe to use from any thread.
class PlannedStage {
public:
    /// A session, which goes back to the stage with this. The stage must outlive it.
    class Loan {
    public:
        Loan(const PlannedStage &stage, const Backend &backend);
        ~Loan();
        Loan(const Loan &) = delete;
        Loan &operator=(const Loan &) = delete;

        Session &session() const { return *session_; }

    private:
        const PlannedStage &stage_;
        int threads_;
        /// More are in use only for a moment, as when many streams start at once.
        size_t mostIdle_;
        std::unique_ptr<Session> session_;
    };

    PlannedStage(importer::Stage lowered, const Backend &backend, Extent extent);

    /// Whether it was planned for the shapes and constants that `scope` holds.
    bool suits(const importer::Scope &scope) const;

    /// Its graph has moved into the plan.
    importer::Stage stage;
    std::shared_ptr<const Plan> plan;
    /// These three are for a model's first stage.
    std::vector<TensorType> inputTypes;
    Layout layout = Layout::Model;
    std::vector<TensorType> outputTypes;

private:
    mutable std::mutex mutex_; // Guards idle_.
    /// By their number of threads.
    mutable std::map<int, std::vector<std::unique_ptr<Session>>> idle_;
};

/// For all who run one model on the same accelerators. It keeps every stage that someone holds,
/// and of the others the most recently used, up to one limit. Safe to use from any thread.
class PlanCache {
public:
    using Held = std::shared_ptr<const PlannedStage>;
    /// The node that a stage begins at, or null for the first stage.
    using Place = const importer::SourceNode *;
    using Suits = std::function<bool(const PlannedStage &)>;

    /// The stages that it was the last to use go with it, unless someone holds them.
    class User {
    public:
        explicit User(std::shared_ptr<PlanCache> cache = std::make_shared<PlanCache>())
            : cache_(std::move(cache))
        {
        }
        ~User();
        User(const User &) = delete;
        User &operator=(const User &) = delete;

        std::shared_ptr<User> sibling() const { return std::make_shared<User>(cache_); }

        /// A kept stage that `suits`, or else what `plan` makes. Planning holds up only those who
        /// must plan too. The model's quota is in force.
        Held get(Place place, const Suits &suits, const std::function<Held()> &plan) const;

    private:
        std::shared_ptr<PlanCache> cache_;
    };

private:
    struct Entry {
        bool isSpare() const { return stage.use_count() == 1; }

        Held stage;
        size_t bytes = 0;
        uint64_t lastUse = 0;
        /// Null once that has gone.
        const User *lastUser = nullptr;
    };

    Held find(Place place, const Suits &suits, const User *user);
    /// Returns what it gives up, to be freed outside the lock.
    std::vector<Held> makeRoom(Place place, bool givesUpAll);
    void forget(const User *user);

    InterruptibleMutex planning_; // Taken before `mutex_`.
    std::mutex mutex_;            // Guards what follows.
    std::unordered_map<Place, std::vector<Entry>> entries_;
    uint64_t uses_ = 0;
};

} // namespace onnxinfer
