#include "accelerators/npu/worker.h"

#include "engine/base/interruption.h"

#include <fmt/core.h>

namespace onnxinfer::npu {
namespace {

constexpr Timeout kStopInterval(20);
constexpr Timeout kMapTimeout(5000);
/// The socket closes a moment before a process that has crashed can be reaped.
constexpr int kDyingMilliseconds = 1000;
constexpr size_t kLongestText = 500;

} // namespace

std::string printable(const Json &text)
{
    std::string shown = text.is_string() ? text.get<std::string>().substr(0, kLongestText) : "";
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, ' ');
    return shown.substr(0, shown.find_last_not_of(' ') + 1);
}

Worker::Worker(std::string subject, const std::vector<std::string> &environment)
    : subject_(std::move(subject)), process_(environment)
{
}

std::unique_lock<std::timed_mutex> Worker::takeTurn()
{
    std::unique_lock turn(turn_, std::defer_lock);
    while (!turn.try_lock_for(kStopInterval))
        throwIfInterrupted();
    if (!alive_)
        throw DeviceCrash(epitaph_);
    if (deadline_)
        awaitReply();
    return turn;
}

void Worker::die(const std::string &what)
{
    process_.end();
    alive_ = false;
    epitaph_ = subject_ + " " + what;
    throw DeviceCrash(epitaph_);
}

void Worker::condemn(const std::string &what)
{
    const auto turn = takeTurn();
    die(what);
}

Json Worker::awaitReply()
{
    while (!process_.awaitReply(int(kStopInterval.count()))) {
        if (std::chrono::steady_clock::now() > deadline_)
            die(fmt::format("hung, with no answer in {} ms", timeout_.count()));
        throwIfInterrupted();
    }
    deadline_.reset();
    std::optional<Message> reply = receiveMessage(process_.socket());
    if (!reply) {
        const std::string words = printable(process_.lastWords());
        die(process_.end(kDyingMilliseconds) + (words.empty() ? "" : " after printing: " + words));
    }
    if (!reply->body.is_object())
        die("sent a malformed reply");
    return std::move(reply->body);
}

Json Worker::exchange(Json request, Timeout timeout, int descriptor)
{
    {
        const std::scoped_lock lock(releasedMutex_);
        std::erase_if(shared_, [&](const auto &entry) {
            return entry.first.expired() && (released_.push_back(entry.second), true);
        });
        request["release"] = std::exchange(released_, {});
    }
    // If the worker is gone, waiting for the reply finds out how it ended.
    if (!sendMessage(process_.socket(), request, descriptor) && errno != EPIPE &&
        errno != ECONNRESET)
        requireSystem(false, "reach the worker");
    timeout_ = timeout;
    deadline_ = std::chrono::steady_clock::now() + timeout;
    Json reply = awaitReply();
    if (reply.contains("error"))
        throw DeviceFailure(fmt::format("{} failed: {}", subject_, printable(reply["error"])));
    return reply;
}

Json Worker::call(Json request, Timeout timeout)
{
    const auto turn = takeTurn();
    return exchange(std::move(request), timeout);
}

uint64_t Worker::share(const std::shared_ptr<const SharedMemory> &memory, bool writable)
{
    const auto turn = takeTurn();
    const auto [entry, isNew] = shared_.try_emplace(memory);
    if (!isNew)
        return entry->second;
    const uint64_t id = entry->second = newId();
    exchange(
        {{"verb", "map"}, {"id", id}, {"size", memory->bytes().size()}, {"writable", writable}},
        kMapTimeout, memory->descriptor());
    return id;
}

void Worker::release(uint64_t id)
{
    const std::scoped_lock lock(releasedMutex_);
    released_.push_back(id);
}

} // namespace onnxinfer::npu
