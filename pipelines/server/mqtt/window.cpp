#include "pipelines/server/mqtt/window.h"

namespace onnxinfer::server::mqtt {
namespace {

/// libmosquitto's own queue has no bound, so it is given only this many at a time.
constexpr size_t kMostUnanswered = 100;
constexpr size_t kSmallestWindowBytes = 16 << 10;
constexpr std::chrono::seconds kWindowSpan(1);
/// That is 8 kbit/s.
constexpr std::chrono::milliseconds kSlowestByte(1);

} // namespace

void Window::add(Entry entry)
{
    bytes_ += entry.bytes;
    entries_.push_back(std::move(entry));
}

std::optional<Window::Entry> Window::answer(int id)
{
    const auto found = std::ranges::find(entries_, id, &Entry::id);
    if (found == entries_.end())
        return std::nullopt;
    Entry entry = std::move(*found);
    entries_.erase(found);
    bytes_ -= entry.bytes;
    forgetOldAnswers();
    answers_.emplace_back(Clock::now(), entry.bytes);
    answeredBytes_ += entry.bytes;
    return entry;
}

void Window::forgetOldAnswers()
{
    const Clock::time_point oldest = Clock::now() - kWindowSpan;
    for (; !answers_.empty() && answers_.front().first < oldest; answers_.pop_front())
        answeredBytes_ -= answers_.front().second;
}

bool Window::hasRoom()
{
    forgetOldAnswers();
    return entries_.size() < kMostUnanswered &&
           bytes_ < std::max(kSmallestWindowBytes, answeredBytes_);
}

Clock::duration Window::travelTime() const
{
    return kSlowestByte * int64_t(entries_.empty() ? 0 : entries_.front().bytes);
}

} // namespace onnxinfer::server::mqtt
