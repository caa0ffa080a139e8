#include "engine/stream/turns.h"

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
    const int size = ticket.request_.batchSize;
    int items = 0;
    return ticket.request_.items > 0 && std::ranges::any_of(waiting_, [&](const Ticket *other) {
               const Request &request = other->request_;
               if (request.batchSize != size || request.items == 0)
                   return false;
               items += request.items;
               return items >= size || request.due <= now;
           });
}

std::vector<Turns::Ticket *> Turns::companyOf(Ticket &first) const
{
    std::vector<Ticket *> company{&first};
    int missing = first.request_.batchSize - first.request_.items;
    for (Ticket *other : waiting_) {
        const Request &request = other->request_;
        if (missing > 0 && other != &first && request.items > 0 &&
            request.batchSize == first.request_.batchSize) {
            company.push_back(other);
            missing -= request.items;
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
        const Request request = (*next)->request_;
        const int fewest = std::min({request.fewestThreads, request.mostThreads, threads_});
        // Nobody overtakes it, or it might never find enough threads free at once.
        if (free < fewest)
            return;

        level_ = std::max(level_, (*next)->account_.served);
        const std::vector<Ticket *> company = companyOf(**next);
        std::erase_if(waiting_,
                      [&](Ticket *ticket) { return std::ranges::count(company, ticket); });
        const int rivals = int(std::ranges::count_if(waiting_, ready)) / request.batchSize;
        const auto run = std::make_shared<Run>(
            Run{std::clamp(free / (rivals + 1), fewest, request.mostThreads), now,
                now + kOverdueFactor * lastRun_ + kOverdueGrace, company.size()});
        const auto batch = request.batchSize > 1
                               ? std::make_shared<Batch>(int(company.size()), request.batchSize)
                               : nullptr;
        running_.push_back(run);
        free -= run->threads;
        for (Ticket *member : company) {
            member->account_.served += member->request_.items;
            member->run_ = run;
            if (batch)
                member->member_.emplace(batch);
            member->changed_.notify_one();
        }
    }
}

Turns::Clock::time_point Turns::nextChance(const Ticket &ticket) const
{
    const Clock::time_point now = Clock::now();
    // No run that begins later is overdue before this.
    Clock::time_point next = now + kOverdueGrace;
    if (ticket.request_.due > now)
        next = std::min(next, ticket.request_.due);
    for (const auto &run : running_) {
        if (run->overdue > now)
            next = std::min(next, run->overdue);
    }
    return next;
}

Turns::Ticket::Ticket(Turns &turns, Account &account, const Request &request)
    : turns_(turns), account_(account), request_(request)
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

void Turns::Ticket::revise(const Request &request)
{
    const std::scoped_lock lock(turns_.mutex_);
    request_ = request;
    changed_.notify_one();
}

bool Turns::Ticket::await()
{
    std::unique_lock lock(turns_.mutex_);
    while (!run_ && request_.items > 0) {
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
