#include "pipelines/server/store/store.h"

#include <glib.h>

#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace onnxinfer::server {
namespace {

/// Each step is short, since new events wait for it.
constexpr int kEventsPerStep = 1000;
constexpr int kFilesPerStep = 50;
/// So that a small store loses about a twentieth of its events at a time.
constexpr uint64_t kTableBytesPerRemoval = 4096;
/// They stay even if years of counts have taken their room.
constexpr int kFewestEvents = 1000;
/// Of the disk, for the database. A small disk leaves a tenth.
constexpr uint64_t kReserveBytes = 64 << 20;

int lockFolder(const std::filesystem::path &folder)
{
    if (g_mkdir_with_parents(folder.c_str(), 0700) != 0)
        failWithErrno("make", folder);
    const int number = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (number < 0)
        failWithErrno("open", folder);
    if (flock(number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(number);
        fail("another server is recording to '{}'; give each a folder of its own, or a --shard",
             folder.string());
    }
    return number;
}

/// Between two checkpoints. The log counts towards retain-mb.
uint64_t logBytesWithin(uint64_t mostBytes)
{
    return std::clamp<uint64_t>(mostBytes / 16, 64 << 10, 4 << 20);
}

} // namespace

Store::Store(RecordingConfig config)
    : config_(std::move(config)), lock_(lockFolder(config_.folder)),
      database_(openForWriting(config_.folder)), events_(database_),
      media_(config_.folder, database_)
{
    const uint64_t log = logBytesWithin(mostBytes());
    database_.exec(fmt::format("PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
                               log / database_.execAndGet("PRAGMA page_size").getUInt(), log));
}

Censor::Redactions Store::redactions()
{
    Censor::Redactions found;
    for (SQLite::Statement rows = query(database_, "SELECT camera, redaction FROM redactions");
         rows.executeStep();)
        found.emplace(rows.getColumn(0).getString(), rows.getColumn(1).getString());
    return found;
}

void Store::saveRedactions(const Censor::Redactions &redactions)
{
    SQLite::Transaction transaction(database_);
    for (const auto &[camera, redaction] : redactions)
        query(database_, "REPLACE INTO redactions VALUES (?, ?)", camera, redaction).exec();
    transaction.commit();
}

uint64_t Store::databaseBytes() const
{
    uint64_t total = 0;
    for (const char *ending : {"", "-wal", "-shm"}) {
        std::error_code error;
        const uint64_t size = file_size(databaseIn(config_.folder) += ending, error);
        total += error ? 0 : size;
    }
    return total;
}

uint64_t Store::room() const
{
    std::error_code error;
    const std::filesystem::space_info disk = space(config_.folder, error);
    return error || disk.capacity == 0
               ? mostBytes()
               : std::min<uint64_t>(mostBytes(), media_.bytes() + disk.available);
}

void Store::makeRoom(uint64_t wanted)
{
    // The database grows without asking.
    const uint64_t taken = databaseBytes() + logBytesWithin(mostBytes()) + wanted;
    require(taken + media_.growingBytes() <= mostBytes(), "retain-mb leaves no room for them");
    while (taken + media_.bytes() > mostBytes() && media_.removeOldest()) {
    }
    leaveReserve(wanted);
}

// On a disk that is too small for retain-mb, the newest take the place of the oldest. On one that
// is all but full, what was given up would only go to whoever has filled it.
void Store::leaveReserve(uint64_t wanted)
{
    const std::filesystem::space_info disk = space(config_.folder);
    const uint64_t reserve = std::min<uint64_t>(kReserveBytes, disk.capacity / 10);
    if (disk.capacity == 0 || disk.available >= reserve + wanted)
        return;
    if (disk.available < reserve / 2 || media_.bytes() - media_.growingBytes() < wanted)
        throw DiskFull("the disk is full");
    const uint64_t goal = media_.bytes() - wanted;
    while (media_.bytes() > goal && media_.removeOldest()) {
    }
}

bool Store::prune(std::optional<Time> now)
{
    if (now) {
        const Time oldest = *now - std::chrono::duration_cast<Time::duration>(config_.retainDays *
                                                                              std::chrono::days(1));
        const bool hadMedia = media_.removeBefore(oldest, kFilesPerStep);
        if (events_.removeBefore(oldest, kEventsPerStep) || hadMedia)
            return true;
    }
    if (bytes() <= mostBytes() / 2)
        return false;

    // Events outlast their pictures, but leave them half of the room.
    const auto tables = uint64_t(
        database_
            .execAndGet("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            .getInt64());
    const auto step = int(std::min<uint64_t>(kEventsPerStep, tables / kTableBytesPerRemoval));
    if (tables > mostBytes() / 2 && events_.removeOldest(step, kFewestEvents)) {
        database_.exec("PRAGMA wal_checkpoint");
        return true;
    }
    return bytes() > mostBytes() && media_.removeOldest();
}

} // namespace onnxinfer::server
