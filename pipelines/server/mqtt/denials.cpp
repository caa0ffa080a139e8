#include "pipelines/server/mqtt/denials.h"

#include "pipelines/server/support/log.h"

namespace onnxinfer::server::mqtt {
namespace {

/// One may be chance.
constexpr int kHangUpsThatDeny = 2;
constexpr std::chrono::minutes kShortestRest(1);
constexpr std::chrono::minutes kLongestRest(60);

/// All cameras' events wait in one line, so one camera's must not hold up the others'.
std::pair<Subject, std::string> keyOf(Subject subject, const std::string &topic)
{
    return {subject, subject == Subject::Events ? topic : ""};
}

} // namespace

void Denials::noteDenial(Subject subject, const std::string &reason)
{
    if (told_.emplace(subject, reason).second)
        say("broker {} denies {}: {}", broker_, nameOf(subject), reason);
}

void Denials::noteHangUp(const Request &unanswered, bool wasAlone)
{
    // A result is never sent again, and a connection is of no use without the status.
    if (unanswered.subject == Subject::Results || unanswered.subject == Subject::ServerStatus)
        return;
    hasTrialFailed_ |= wasAlone;
    int &hangUps = hangUpsAlone_[unanswered.topic];
    if (!wasAlone || ++hangUps < kHangUpsThatDeny)
        return;
    Rest &rest = rests_[keyOf(unanswered.subject, unanswered.topic)];
    rest.length = std::clamp(2 * rest.length, kShortestRest, kLongestRest);
    rest.end = Clock::now() + rest.length;
    noteDenial(unanswered.subject,
               fmt::format("it hangs up at '{}', so they are tried only now and then; see to its "
                           "access rules and its limit on a message's size",
                           unanswered.topic));
}

bool Denials::isResting(Subject subject, const std::string &topic) const
{
    const auto rest = rests_.find(keyOf(subject, topic));
    return rest != rests_.end() && Clock::now() < rest->second.end;
}

} // namespace onnxinfer::server::mqtt
