#include "pipelines/server/web/http/workers.h"

#include <utility>

namespace onnxinfer::server {
namespace {

/// However many watch, they take at most one core from the cameras.
constexpr int kPictureThreads = 1;
/// A clip goes on playing during a long query.
constexpr int kDiskThreads = 3;

struct Errand {
    std::function<void()> work;
    std::function<void()> then;
};

void runErrand(void *errand, void * /*pool*/)
{
    guarded(std::exchange(static_cast<Errand *>(errand)->work, {}));
    const GSourceFunc conclude = [](void *done) -> gboolean {
        guarded(static_cast<Errand *>(done)->then);
        return G_SOURCE_REMOVE;
    };
    g_idle_add_full(G_PRIORITY_DEFAULT, conclude, errand,
                    [](void *done) { delete static_cast<Errand *>(done); });
}

} // namespace

Workers::Workers()
{
    for (const auto &[lane, threads] :
         {std::pair(Lane::Pictures, kPictureThreads), std::pair(Lane::Disk, kDiskThreads)})
        pools_[size_t(lane)].reset(g_thread_pool_new(runErrand, nullptr, threads, FALSE, nullptr));
}

void Workers::run(Lane lane, std::function<void()> work, std::function<void()> then)
{
    g_thread_pool_push(pools_[size_t(lane)].get(), new Errand{std::move(work), std::move(then)},
                       nullptr);
}

} // namespace onnxinfer::server
