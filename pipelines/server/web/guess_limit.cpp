#include "pipelines/server/web/guess_limit.h"

namespace onnxinfer::server {

std::string GuessLimit::accountOf(const std::string &peer) const
{
    constexpr size_t kMostAccounts = 1024;
    constexpr size_t kNetworkBytes = 8;
    // An IPv6 host can take any address of its network. One that begins with zeros stands for IPv4.
    const std::string account = peer.starts_with('\0') ? peer : peer.substr(0, kNetworkBytes);
    // Those who find no room share one.
    return recoveries_.size() < kMostAccounts || recoveries_.contains(account) ? account : "";
}

bool GuessLimit::allows(const std::string &peer, Clock::time_point now) const
{
    const auto found = recoveries_.find(accountOf(peer));
    return found == recoveries_.end() || found->second - now <= (kGuesses - 1) * kTimeToRegain;
}

void GuessLimit::noteWrong(const std::string &peer, Clock::time_point now)
{
    std::erase_if(recoveries_, [&](const auto &account) { return account.second <= now; });
    recoveries_.try_emplace(accountOf(peer), now).first->second += kTimeToRegain;
}

} // namespace onnxinfer::server
