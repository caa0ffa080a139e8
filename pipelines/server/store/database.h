// The store's folder and its database: where they lie, and what they hold.
#pragma once

#include "engine/base/error.h"
#include "pipelines/server/store/event_record.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include <filesystem>
#include <functional>
#include <span>

namespace onnxinfer::server {

/// A row of the table `media` comes before its file is made, and goes after that is removed. So
/// wherever a kill strikes, no file is forgotten, and none that is listed is missing.
enum MediaState : uint8_t { Growing, Finished, Doomed };

/// Or it fails in a way that may pass.
class DiskFull : public Error {
public:
    using Error::Error;
};

/// Throws an Error, or a DiskFull, that says "cannot `verb` 'path'" and what errno means.
[[noreturn]] void failWithErrno(std::string_view verb, const std::filesystem::path &path);

std::filesystem::path databaseIn(const std::filesystem::path &folder);

/// Makes it, or brings it up to date. Throws, leaving it as it was, if it is not ours or is from
/// a later version.
SQLite::Database openForWriting(const std::filesystem::path &folder);
SQLite::Database openForReading(const std::filesystem::path &folder);

/// Runs `open`, and turns what SQLite throws into a DiskFull, or an Error that says what to do.
void explainingFailures(const std::filesystem::path &folder, const std::function<void()> &open);

/// Step N of `steps` leads from version N to the next. It takes all that are due, or none.
void migrate(SQLite::Database &database, std::span<const char *const> steps);

/// Where snapshots and clips lie. Their names have a random part that is the store's own, so no
/// other file is ever taken for one.
class MediaPaths {
public:
    MediaPaths(std::filesystem::path folder, SQLite::Database &database);

    std::filesystem::path operator()(const MediaName &name) const;

private:
    std::filesystem::path folder_;
    std::string token_;
};

inline int64_t asColumn(Time time)
{
    return time.time_since_epoch().count();
}

/// A statement with its parameters bound.
template <typename... Values>
SQLite::Statement query(SQLite::Database &database, const char *sql, const Values &...values)
{
    SQLite::Statement statement(database, sql);
    if constexpr (sizeof...(values) > 0)
        SQLite::bind(statement, values...);
    return statement;
}

/// The first column of the first row, where null is 0.
inline std::optional<int64_t> numberFrom(SQLite::Statement statement)
{
    return statement.executeStep() ? std::optional(statement.getColumn(0).getInt64())
                                   : std::nullopt;
}

/// That of the last event that was ever stored, or 0.
int64_t newestEventId(SQLite::Database &database);

} // namespace onnxinfer::server
