#include "pipelines/server/store/media_shelf.h"

#include "pipelines/server/clips/fragments.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/line_writer.h"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace onnxinfer::server {
namespace {

constexpr uint64_t kBlockBytes = 4096;

uint64_t inWholeBlocks(uint64_t size)
{
    return (size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

/// Leaves the file at `size` if it fails.
void appendTo(const std::filesystem::path &file, uint64_t size, std::string_view bytes)
{
    const int flags =
        O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (size == 0 ? O_CREAT | O_TRUNC : O_APPEND);
    const int number = open(file.c_str(), flags, 0600);
    if (number < 0)
        failWithErrno("write", file);
    const Descriptor descriptor(number);
    if (const int error = descriptor.write(bytes, {})) {
        std::ignore = ftruncate(number, off_t(size));
        errno = error;
        failWithErrno("write", file);
    }
    // An event is about to name it, and events survive a power cut.
    if (size == 0)
        fdatasync(number);
}

} // namespace

MediaShelf::MediaShelf(const std::filesystem::path &folder, SQLite::Database &database)
    : database_(database), pathOf_(folder, database)
{
    const auto filesThatAre = [&](MediaState state) {
        return filesIn(
            query(database_, "SELECT id, suffix, bytes FROM media WHERE state = ?", int(state)));
    };
    std::vector<File> doomed = filesThatAre(Doomed);
    for (const File &clip : filesThatAre(Growing)) {
        uint64_t size = clip.size;
        guarded([&] { size = trimClip(pathOf_(clip.name)); });
        if (size > 0)
            setFinished({clip.name, size});
        else
            doomed.push_back(clip);
    }
    bytes_ = numberFrom(query(database_, "SELECT sum((bytes + ?1 - 1) / ?1) * ?1 FROM media",
                              int64_t{kBlockBytes}))
                 .value_or(0);
    remove(doomed);
}

std::vector<MediaShelf::File> MediaShelf::filesIn(SQLite::Statement rows)
{
    std::vector<File> files;
    while (rows.executeStep()) {
        files.push_back({{rows.getColumn(0).getInt64(), rows.getColumn(1).getString()},
                         uint64_t(rows.getColumn(2).getInt64())});
    }
    return files;
}

MediaName MediaShelf::add(const MediaOrigin &origin, const char *suffix, std::string_view bytes,
                          MediaState state)
{
    query(database_, "INSERT INTO media VALUES (NULL, ?, ?, ?, ?, ?, ?)", suffix,
          asColumn(origin.time), origin.camera, origin.redaction, int64_t(bytes.size()), int(state))
        .exec();
    MediaName name{database_.getLastInsertRowid(), suffix};
    bytes_ += inWholeBlocks(bytes.size());
    try {
        const std::filesystem::path file = pathOf_(name);
        if (g_mkdir_with_parents(file.parent_path().c_str(), 0700) != 0)
            failWithErrno("make", file.parent_path());
        appendTo(file, 0, bytes);
    } catch (const Error &) {
        remove({{name, bytes.size()}});
        throw;
    }
    return name;
}

MediaName MediaShelf::addSnapshot(const MediaOrigin &origin, std::string_view jpeg)
{
    return add(origin, "jpg", jpeg, Finished);
}

MediaName MediaShelf::beginClip(const MediaOrigin &origin, const char *suffix,
                                std::string_view bytes)
{
    MediaName name = add(origin, suffix, bytes, Growing);
    growing_[name.id] = bytes.size();
    return name;
}

void MediaShelf::extendClip(const MediaName &name, std::string_view bytes)
{
    uint64_t &size = growing_.at(name.id);
    appendTo(pathOf_(name), size, bytes);
    bytes_ += inWholeBlocks(size + bytes.size()) - inWholeBlocks(size);
    size += bytes.size();
}

void MediaShelf::finishClip(const MediaName &name)
{
    setFinished({name, growing_.at(name.id)});
    growing_.erase(name.id);
}

uint64_t MediaShelf::growingBytes() const
{
    uint64_t total = 0;
    for (const auto &[id, size] : growing_)
        total += inWholeBlocks(size);
    return total;
}

void MediaShelf::setFinished(const File &file)
{
    query(database_, "UPDATE media SET state = ?, bytes = ? WHERE id = ?", int(Finished),
          int64_t(file.size), file.name.id)
        .exec();
}

bool MediaShelf::has(const MediaName &name)
{
    return numberFrom(query(database_, "SELECT 1 FROM media WHERE id = ? AND state != ?", name.id,
                            int(Doomed)))
        .has_value();
}

bool MediaShelf::removeBefore(Time time, int most)
{
    return remove(filesIn(query(
        database_,
        "SELECT id, suffix, bytes FROM media WHERE time < ? AND state = ? ORDER BY time LIMIT ?",
        asColumn(time), int(Finished), most)));
}

bool MediaShelf::removeOldest()
{
    return remove(filesIn(
        query(database_, "SELECT id, suffix, bytes FROM media WHERE state = ? ORDER BY id LIMIT 1",
              int(Finished))));
}

bool MediaShelf::remove(std::vector<File> files)
{
    if (files.empty())
        return false;
    const auto forEach = [&](const char *sql, const auto &...values) {
        SQLite::Transaction transaction(database_);
        for (const File &file : files)
            query(database_, sql, values..., file.name.id).exec();
        transaction.commit();
    };
    forEach("UPDATE media SET state = ? WHERE id = ?", int(Doomed));
    // One that will not go stays doomed, and is tried again at the next start.
    std::erase_if(files, [&](const File &file) {
        const std::filesystem::path path = pathOf_(file.name);
        if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) {
            // It fails unless that was the last.
            rmdir(path.parent_path().c_str());
            return false;
        }
        if (const int error = errno; !std::exchange(hasToldOfStuckFile_, true))
            say("cannot remove '{}', which goes on taking room: {}", path.string(),
                g_strerror(error));
        return true;
    });
    forEach("DELETE FROM media WHERE id = ?");
    for (const File &file : files)
        bytes_ -= inWholeBlocks(file.size);
    return true;
}

} // namespace onnxinfer::server
