#include "python/native/mailbox.h"

namespace onnxinfer::python {
namespace {

template <typename T>
T popFront(std::deque<T> &queue)
{
    T first = std::move(queue.front());
    queue.pop_front();
    return first;
}

} // namespace

void Mailbox::keepNewest()
{
    const std::scoped_lock lock(mutex_);
    keepsNewest_ = true;
}

void Mailbox::put(Frame frame)
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return keepsNewest_ || end_ || frames_.size() < kMostFrames; });
    if (end_)
        return;
    frames_.push_back(std::move(frame));
    if (frames_.size() > kMostFrames) {
        std::vector<vision::Event> events = popFront(frames_).results.events;
        std::vector<vision::Event> &later = frames_.front().results.events;
        std::ranges::move(later, std::back_inserter(events));
        later = std::move(events);
    }
    changed_.notify_all();
}

void Mailbox::putLast(Frame frame)
{
    const std::scoped_lock lock(mutex_);
    if (!end_)
        frames_.push_back(std::move(frame));
    changed_.notify_all();
}

void Mailbox::warn(std::string text)
{
    const std::scoped_lock lock(mutex_);
    if (!end_)
        warnings_.push_back({std::move(text)});
    changed_.notify_all();
}

void Mailbox::end(std::optional<std::string> error)
{
    const std::scoped_lock lock(mutex_);
    if (!end_)
        end_ = {std::move(error)};
    changed_.notify_all();
}

void Mailbox::close()
{
    const std::scoped_lock lock(mutex_);
    warnings_.clear();
    frames_.clear();
    end_ = End();
    changed_.notify_all();
}

Mailbox::Item Mailbox::take(std::chrono::milliseconds patience)
{
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience,
                      [&] { return !warnings_.empty() || !frames_.empty() || end_; });
    if (!warnings_.empty())
        return popFront(warnings_);
    if (frames_.empty())
        return end_ ? Item(*end_) : NothingYet();
    changed_.notify_all();
    return popFront(frames_);
}

} // namespace onnxinfer::python
