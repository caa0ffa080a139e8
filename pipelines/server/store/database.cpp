#include "pipelines/server/store/database.h"

#include "pipelines/server/support/glib.h"

#include <sqlite3.h>

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace onnxinfer::server {
namespace {

constexpr int kApplicationId = 0x4f6e7849; // "OnxI"
constexpr int kBusyPatienceMs = 2000;
constexpr int64_t kFilesPerFolder = 1000;

/// A step that has been released never changes. Times are microseconds since 1970, in UTC.
constexpr const char *kMigrations[] = {R"(
    CREATE TABLE store (token TEXT NOT NULL);
    INSERT INTO store VALUES (lower(hex(randomblob(6))));

    CREATE TABLE kinds (
        id INTEGER PRIMARY KEY,
        camera TEXT NOT NULL, type TEXT NOT NULL, label TEXT NOT NULL, rule TEXT NOT NULL,
        direction TEXT NOT NULL,
        UNIQUE (camera, type, label, rule, direction));

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time INTEGER NOT NULL, kind INTEGER NOT NULL, run TEXT NOT NULL, track_id INTEGER NOT NULL,
        dwell_ms INTEGER, redaction TEXT NOT NULL, clip INTEGER, clip_offset_ms INTEGER,
        snapshot INTEGER, text TEXT, score REAL, x REAL, y REAL, w REAL, h REAL);
    CREATE INDEX events_by_time ON events (time);
    CREATE INDEX events_by_kind ON events (kind, time);

    CREATE TABLE counts (
        hour INTEGER NOT NULL, kind INTEGER NOT NULL, count INTEGER NOT NULL,
        PRIMARY KEY (hour, kind)) WITHOUT ROWID;

    CREATE TABLE media (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        suffix TEXT NOT NULL, time INTEGER NOT NULL, camera TEXT NOT NULL,
        redaction TEXT NOT NULL, bytes INTEGER NOT NULL, state INTEGER NOT NULL);
    CREATE INDEX media_by_time ON media (time);

    CREATE TABLE deliveries (output TEXT PRIMARY KEY, last_id INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE redactions (camera TEXT PRIMARY KEY, redaction TEXT NOT NULL) WITHOUT ROWID;
)"};

int versionOf(SQLite::Database &database)
{
    return database.execAndGet("PRAGMA user_version").getInt();
}

SQLite::Database openAndMigrate(const std::filesystem::path &file)
{
    SQLite::Database database(file.string(), SQLite::OPEN_READWRITE, kBusyPatienceMs);
    const bool isEmpty = database.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0;
    require(isEmpty || database.execAndGet("PRAGMA application_id").getInt() == kApplicationId,
            "'{}' is another program's; set recordings to another folder", file.string());
    require(
        versionOf(database) <= std::ssize(kMigrations),
        "'{}' is from a later version of the server; upgrade, or set recordings to another folder",
        file.string());
    if (isEmpty)
        database.exec(fmt::format("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {}",
                                  kApplicationId));
    database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    migrate(database, kMigrations);
    return database;
}

} // namespace

void failWithErrno(std::string_view verb, const std::filesystem::path &path)
{
    const int error = errno;
    const std::string text =
        fmt::format("cannot {} '{}': {}", verb, path.string(), g_strerror(error));
    if (error == ENOSPC || error == EDQUOT)
        throw DiskFull(text);
    throw Error(text);
}

std::filesystem::path databaseIn(const std::filesystem::path &folder)
{
    return folder / "events.db";
}

SQLite::Database openForWriting(const std::filesystem::path &folder)
{
    const std::filesystem::path file = databaseIn(folder);
    // SQLite would let everyone read it. Its other files take this one's permissions.
    if (const int created = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        created >= 0)
        close(created);
    else if (errno != EEXIST || access(file.c_str(), R_OK | W_OK) != 0)
        failWithErrno("write", file);
    return openAndMigrate(file);
}

void explainingFailures(const std::filesystem::path &folder, const std::function<void()> &open)
{
    try {
        open();
    } catch (const SQLite::Exception &error) {
        const std::string text =
            fmt::format("cannot open '{}': {}", databaseIn(folder).string(), error.what());
        switch (error.getErrorCode()) {
        case SQLITE_FULL:
        case SQLITE_IOERR: throw DiskFull(text);
        case SQLITE_CORRUPT:
        case SQLITE_NOTADB: fail("{}; move the folder aside to begin another store", text);
        default: throw Error(text);
        }
    }
}

SQLite::Database openForReading(const std::filesystem::path &folder)
{
    return {databaseIn(folder).string(), SQLite::OPEN_READONLY, kBusyPatienceMs};
}

void migrate(SQLite::Database &database, std::span<const char *const> steps)
{
    const auto version = size_t(versionOf(database));
    if (version >= steps.size())
        return;
    SQLite::Transaction transaction(database);
    for (const char *step : steps.subspan(version))
        database.exec(step);
    database.exec(fmt::format("PRAGMA user_version = {}", steps.size()));
    transaction.commit();
}

MediaPaths::MediaPaths(std::filesystem::path folder, SQLite::Database &database)
    : folder_(std::move(folder)), token_(database.execAndGet("SELECT token FROM store").getString())
{
}

std::filesystem::path MediaPaths::operator()(const MediaName &name) const
{
    return folder_ / (name.suffix == "jpg" ? "snapshots" : "clips") /
           std::to_string(name.id / kFilesPerFolder) / fmt::format("{}-{}", token_, name.text());
}

int64_t newestEventId(SQLite::Database &database)
{
    return numberFrom(query(database, "SELECT seq FROM sqlite_sequence WHERE name = 'events'"))
        .value_or(0);
}

} // namespace onnxinfer::server
