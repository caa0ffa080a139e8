#include "engine/runtime/turns.h"

#include <algorithm>

namespace onnxinfer {
namespace {

/// A run is overdue after this many times as long as the last one, and the grace on top.
constexpr int kOverdueFactor = 4;
constexpr std::chrono::milliseconds kOverdueGrace(100);

} // namespace

int Turns::freeThreads(Clock::time_point now) const
{
    int free = threads_;
    for (const auto &run : running_)
        free -= now < run->overdue ? run->threads : 0;
    return free;
}

bool Turns::isReady(const Ticket &ticket, Clock::time_point now) const
{
    const int size = ticket.wish_.batchSize;
    int items = 0;
    return ticket.wish_.items > 0 && std::ranges::any_of(waiting_, [&](const Ticket *other) {
               const Wish &wish = other->wish_;
               if (wish.batchSize != size || wish.items == 0)
                   return false;
               items += wish.items;
               return items >= size || wish.due <= now;
           });
}

std::vector<Turns::Ticket *> Turns::companyOf(Ticket &first) const
{
    std::vector<Ticket *> company{&first};
    int missing = first.wish_.batchSize - first.wish_.items;
    for (Ticket *other : waiting_) {
        const Wish &wish = other->wish_;
        if (missing > 0 && other != &first && wish.items > 0 &&
            wish.batchSize == first.wish_.batchSize) {
            company.push_back(other);
            missing -= wish.items;
        }
    }
    return company;
}

void Turns::grant()
{
    const Clock::time_point now = Clock::now();
    const auto ready = [&](const Ticket *ticket) { return isReady(*ticket, now); };
    for (int free = freeThreads(now); free > 0;) {
        const auto next = std::ranges::find_if(waiting_, ready);
        if (next == waiting_.end())
            return;
        const Wish wish = (*next)->wish_;
        const int fewest = std::min({wish.fewestThreads, wish.mostThreads, threads_});
        // Nobody overtakes it, or it might never find enough threads free at once.
        if (free < fewest)
            return;

        level_ = std::max(level_, (*next)->account_.served);
        const std::vector<Ticket *> company = companyOf(**next);
        std::erase_if(waiting_,
                      [&](Ticket *ticket) { return std::ranges::count(company, ticket); });
        const int rivals = int(std::ranges::count_if(waiting_, ready)) / wish.batchSize;
        const auto run = std::make_shared<Run>(
            Run{std::clamp(free / (rivals + 1), fewest, wish.mostThreads), now,
                now + kOverdueFactor * lastRun_ + kOverdueGrace, company.size()});
        const auto batch = wish.batchSize > 1
                               ? std::make_shared<Batch>(int(company.size()), wish.batchSize)
                               : nullptr;
        running_.push_back(run);
        free -= run->threads;
        for (Ticket *member : company) {
            member->account_.served += member->wish_.items;
            member->run_ = run;
            if (batch)
                member->seat_.emplace(batch);
            member->changed_.notify_one();
        }
    }
}

Turns::Clock::time_point Turns::nextChance(const Ticket &ticket) const
{
    const Clock::time_point now = Clock::now();
    // No run that begins later is overdue before this.
    Clock::time_point next = now + kOverdueGrace;
    if (ticket.wish_.due > now)
        next = std::min(next, ticket.wish_.due);
    for (const auto &run : running_) {
        if (run->overdue > now)
            next = std::min(next, run->overdue);
    }
    return next;
}

Turns::Ticket::Ticket(Turns &turns, Account &account, const Wish &wish)
    : turns_(turns), account_(account), wish_(wish)
{
    const std::scoped_lock lock(turns_.mutex_);
    account_.served = std::max(account_.served, turns_.level_);
    const auto served = [](const Ticket *ticket) { return ticket->account_.served; };
    turns_.waiting_.insert(std::ranges::upper_bound(turns_.waiting_, account_.served, {}, served),
                           this);
}

Turns::Ticket::~Ticket()
{
    const std::scoped_lock lock(turns_.mutex_);
    std::erase(turns_.waiting_, this);
    if (run_ && --run_->holders == 0) {
        std::erase(turns_.running_, run_);
        // One that was stopped, or found nothing to do, says little about the next.
        turns_.lastRun_ = std::max(Clock::now() - run_->began, turns_.lastRun_ * 3 / 4);
    }
    // Whoever wakes hands out the turns for all.
    if (!turns_.waiting_.empty())
        turns_.waiting_.front()->changed_.notify_one();
}

void Turns::Ticket::revise(const Wish &wish)
{
    const std::scoped_lock lock(turns_.mutex_);
    wish_ = wish;
    changed_.notify_one();
}

bool Turns::Ticket::await()
{
    std::unique_lock lock(turns_.mutex_);
    while (!run_ && wish_.items > 0) {
        const Clock::time_point chance = turns_.nextChance(*this);
        turns_.grant();
        if (!run_)
            changed_.wait_until(lock, chance);
    }
    // It must get no turn that its holder would not know of.
    std::erase(turns_.waiting_, this);
    return run_ != nullptr;
}

} // namespace onnxinfer
