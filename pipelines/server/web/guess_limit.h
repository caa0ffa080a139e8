// Slows down the guessing of passwords.
#pragma once

#include "pipelines/server/support/waiting.h"

#include <map>
#include <string>

namespace onnxinfer::server {

/// A client has a few guesses, and regains them slowly. `peer` is the bytes of its IP address.
class GuessLimit {
public:
    static constexpr int kGuesses = 10;
    static constexpr std::chrono::seconds kTimeToRegain{6};

    bool allows(const std::string &peer, Clock::time_point now) const;
    void noteWrong(const std::string &peer, Clock::time_point now);

private:
    std::string accountOf(const std::string &peer) const;

    /// When each will have all its guesses again.
    std::map<std::string, Clock::time_point> recoveries_;
};

} // namespace onnxinfer::server
