// What the host and the worker say to each other, over a socket of packets.
//
// Each request gets one reply, which has "error" if it failed. Tensors and models lie in shared
// memory, which requests name by a number.
//
//   start {version, provider, library, options}               -> {runtime, isPredecessor, caveat}
//   map   {id, size, writable}, with a descriptor             -> {}
//   load  {id, model, size, threads, options, entries, level, saveTo}
//                                             -> {placed: {provider: [node]}, soleProvider}
//   run   {session, inputs: [tensor], outputs: [tensor]}      -> {}
//
// A tensor is {name, type, shape, memory, offset, size}. Any request may also have "release", the
// numbers of sessions and memory that are no longer needed, and "environment", variables that
// are set before it is carried out.
#pragma once

#include "accelerators/npu/descriptor.h"

#include <nlohmann/json.hpp>

#include <optional>

namespace onnxinfer::npu {

using Json = nlohmann::json;

constexpr int kWorkerSocket = 3;
constexpr size_t kLongestMessage = 128 << 10;

struct Message {
    /// Not an object if it was malformed or too long.
    Json body;
    Descriptor descriptor;
};

/// Never waits. Returns whether it went.
bool sendMessage(int socket, const Json &body, int descriptor = -1);
/// Nothing once the other end is closed.
std::optional<Message> receiveMessage(int socket);

} // namespace onnxinfer::npu
