#include "pipelines/server/config/shard.h"

#include "pipelines/server/config/group_reader.h"
#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {
namespace {

constexpr int kMostShards = 4096;

std::string claimOf(int shard, std::string_view camera)
{
    const std::string pair = fmt::format("{}/{}", shard, camera);
    return StringPtr(g_compute_checksum_for_string(G_CHECKSUM_SHA256, pair.c_str(), -1)).get();
}

} // namespace

std::optional<Shard> Shard::parse(std::string_view text)
{
    const size_t slash = text.find('/');
    if (slash == std::string_view::npos)
        return std::nullopt;
    const auto count = parseInteger(text.substr(slash + 1), 1, kMostShards);
    const auto index = parseInteger(text.substr(0, slash), 0, count.value_or(0) - 1);
    return index && count ? std::optional(Shard{*index, *count}) : std::nullopt;
}

bool Shard::owns(std::string_view camera) const
{
    const std::string ours = claimOf(index, camera);
    for (int other = 0; other < count; ++other) {
        if (claimOf(other, camera) > ours)
            return false;
    }
    return true;
}

} // namespace onnxinfer::server
