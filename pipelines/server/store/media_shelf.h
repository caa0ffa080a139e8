// Writes and removes the files of snapshots and clips.
#pragma once

#include "pipelines/server/store/database.h"

#include <map>

namespace onnxinfer::server {

struct MediaOrigin {
    std::string camera;
    Time time;
    /// See redactionOf().
    std::string redaction;
};

/// It touches no file that it has not made.
class MediaShelf {
public:
    /// Finishes what a kill has interrupted.
    MediaShelf(const std::filesystem::path &folder, SQLite::Database &database);

    MediaName addSnapshot(const MediaOrigin &origin, std::string_view jpeg);
    MediaName beginClip(const MediaOrigin &origin, const char *suffix, std::string_view bytes);
    /// If it throws, the clip is as it was.
    void extendClip(const MediaName &name, std::string_view bytes);
    void finishClip(const MediaName &name);

    bool has(const MediaName &name);
    /// These two pass over clips that are growing, and return whether there were any.
    bool removeBefore(Time time, int most);
    /// By the order in which they came, whatever the clock said.
    bool removeOldest();
    /// What they take of the disk.
    uint64_t bytes() const { return bytes_; }
    /// The part of that which cannot be removed yet.
    uint64_t growingBytes() const;

private:
    struct File {
        MediaName name;
        uint64_t size = 0;
    };

    static std::vector<File> filesIn(SQLite::Statement rows);
    MediaName add(const MediaOrigin &origin, const char *suffix, std::string_view bytes,
                  MediaState state);
    void setFinished(const File &file);
    bool remove(std::vector<File> files);

    SQLite::Database &database_;
    const MediaPaths pathOf_;
    uint64_t bytes_ = 0;
    bool hasToldOfStuckFile_ = false;
    /// The sizes of the clips that are growing, by their ids.
    std::map<int64_t, uint64_t> growing_;
};

} // namespace onnxinfer::server
