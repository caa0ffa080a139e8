// Turns a stream's tracks into events and counts, by its rules.
#pragma once

#include "engine/vision/events/passage.h"
#include "engine/vision/results/results.h"

#include <array>
#include <map>

namespace onnxinfer::vision {

class Monitor {
public:
    /// A rule that keeps its kind and name keeps its counts. Whoever is in a zone that goes exits
    /// it.
    void setRules(std::vector<Rule> rules);

    /// Takes the results of a frame, `seconds` after the last one. It removes what is masked, and
    /// adds the events, the counts and each object's zones. `toFrame` is from the rules' points.
    void update(Results &results, const Affine &toFrame, double seconds);

    /// Ends all tracks but the `kept`. Their events come with the next update() or report().
    void endTracks(const std::vector<int64_t> &kept = {});
    /// Gives `results` the events that have not been reported yet, and the counts as they are now.
    void report(Results &results);

private:
    struct ActiveRule {
        RuleCounts counts;
        Outline outline;

        const Rule &rule() const { return *counts.rule; }
    };

    /// What one track has done at one rule.
    struct Progress {
        LinePassage line;
        ZonePassage zone;
        bool isOfLabel = false;
        /// Between its `enter` and its `exit`.
        std::optional<double> enteredAt;
        bool hasLoitered = false;
    };

    struct TimedBox {
        Box box; ///< In fractions of the upright frame.
        double time = 0;
    };

    struct Subject {
        int64_t trackId = 0;
        std::string label;
        /// Nothing is reported of it until it is confirmed. Then its way so far counts too.
        bool isConfirmed = false;
        std::vector<TimedBox> way;
        double firstSeen = 0;
        double lastSeen = 0;
        std::array<AnchorPath, 2> paths; ///< For each Rule::Anchor.
        /// One for each of `rules_`.
        std::vector<Progress> progress;
    };

    bool isMasked(const Object &object, const Affine &toRules) const;
    /// Returns the tracks of the objects that it has removed.
    std::set<int64_t> applyMasks(Results &results, const Affine &toRules) const;
    void follow(Object &object, const Affine &toRules);
    void matchLabel(Subject &subject);
    void step(Subject &subject, const TimedBox &seen);
    /// Brings an `enter` or `exit` about if it is due.
    void settleZone(Subject &subject, size_t rule, double time);
    void exitZone(Subject &subject, size_t rule, double time);
    void countCrossing(const Subject &subject, size_t rule,
                       std::optional<Event::Direction> direction);
    /// It has not left if only the stream has ended.
    void end(Subject &subject, bool hasLeft);
    Event &announce(Event::Type type, const Subject &subject, const ActiveRule *active = nullptr);

    std::vector<ActiveRule> rules_;
    std::map<int64_t, Subject> subjects_;
    std::vector<Event> unreported_;
    Affine toFrame_;
    double time_ = 0;
};

} // namespace onnxinfer::vision
