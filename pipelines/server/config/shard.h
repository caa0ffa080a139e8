// Which of several servers takes which camera.
#pragma once

#include <optional>
#include <string_view>

namespace onnxinfer::server {

struct Shard {
    /// "I/N", where I counts from 0.
    static std::optional<Shard> parse(std::string_view text);

    bool operator==(const Shard &) const = default;

    /// By rendezvous hashing: one more shard takes cameras from the others, and nothing else moves.
    /// Every version and machine must agree on the answer.
    bool owns(std::string_view camera) const;

    int index = 0;
    int count = 1;
};

} // namespace onnxinfer::server
