// The cache on disk stays within its sizes.
#include "engine/base/cache.h"

#include <gtest/gtest.h>

#include <array>
#include <fcntl.h>
#include <fstream>
#include <sys/stat.h>
#include <thread>

namespace onnxinfer::test {
namespace {

class DiskCache : public testing::Test {
protected:
    DiskCache() { remove_all(cachePath("")); }

    static void age(const std::string &name, int hours)
    {
        const timespec then{.tv_sec = std::time(nullptr) - time_t{3600} * hours};
        ASSERT_EQ(utimensat(AT_FDCWD, cachePath(name).c_str(), std::array{then, then}.data(), 0),
                  0);
    }

    /// It is all a hole, and so takes no room.
    static void plant(const std::string &name, int megabytes, int hoursAgo)
    {
        create_directories(cachePath(name).parent_path());
        std::ofstream(cachePath(name)).close();
        resize_file(cachePath(name), mebibytes(megabytes));
        age(name, hoursAgo);
    }

    static bool has(const std::string &name) { return exists(cachePath(name)); }
};

TEST_F(DiskCache, EachFolderEvictsWhatWasUsedLongestAgo)
{
    // As the manual states them.
    for (const auto &[folder, size] : {std::pair<std::string, int>{"races/", 4},
                                       {"vulkan/", 512},
                                       {"vulkan-methods/", 16},
                                       {"providers/qnn/", 2048}}) {
        SCOPED_TRACE(folder);
        writeCached(folder + "read", "kept");
        age(folder + "read", 9);
        plant(folder + "older", size / 2, 2);
        plant(folder + "newer", size / 2, 1);
        EXPECT_EQ(readCached(folder + "read"), "kept");
        writeCached(folder + "written", "new");
        EXPECT_TRUE(has(folder + "read") && has(folder + "newer") && has(folder + "written"));
        EXPECT_FALSE(has(folder + "older"));
    }
}

TEST_F(DiskCache, ProvidersShareOneSizeAndTheirFoldersGoWhole)
{
    for (const std::string partition : {"providers/tensorrt/used", "providers/tensorrt/idle"}) {
        plant(partition + "/engine", 900, 5);
        plant(partition + "/profile", 1, 5);
        age(partition, partition.ends_with("used") ? 5 : 4);
    }
    plant("providers/qnn/context", 900, 3);
    markUsed(cachePath("providers/tensorrt/used"));
    trimCache("providers");
    EXPECT_TRUE(has("providers/tensorrt/used/engine") && has("providers/qnn/context"));
    EXPECT_FALSE(has("providers/tensorrt/idle"));
}

TEST_F(DiskCache, AnEntryThatCanNeverFitEvictsNoOther)
{
    plant("races/small", 1, 2);
    plant("races/huge", 5, 1);
    trimCache("races");
    EXPECT_TRUE(has("races/small"));
    EXPECT_FALSE(has("races/huge"));
}

TEST_F(DiskCache, NothingOutsideItsFoldersIsEvicted)
{
    plant("downloads/large", 4096, 9);
    create_directories(cachePath("providers"));
    create_directory_symlink(cachePath("downloads"), cachePath("providers/link"));
    writeCached("providers/qnn/context", "new");
    EXPECT_TRUE(has("downloads/large"));
}

TEST_F(DiskCache, UsersThatEvictEachOthersFilesReadThemWholeOrNotAtAll)
{
    // They share nothing but the folder, as processes do.
    const auto use = [](int first) {
        for (int round = 0; round < 6; ++round) {
            const char name = char('a' + (first + round) % 5);
            const std::string contents(mebibytes(1), name);
            writeCached(std::string("races/") + name, contents);
            EXPECT_TRUE(readCached(std::string("races/") + name).value_or(contents) == contents);
        }
    };
    {
        const std::array users{std::jthread(use, 0), std::jthread(use, 0), std::jthread(use, 2)};
    }
    size_t total = 0;
    for (const auto &entry : std::filesystem::directory_iterator(cachePath("races")))
        total += entry.file_size();
    EXPECT_LE(total, mebibytes(4));
    EXPECT_GT(total, 0u);
}

} // namespace
} // namespace onnxinfer::test
