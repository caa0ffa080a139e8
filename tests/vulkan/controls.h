// What the tests' Vulkan layers are told to do, and what they have seen.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace onnxinfer::test {

/// What the driver passes its device off as.
enum class Pose : uint8_t { Own, Integrated, Discrete, Pi5 };

/// Its members may be changed from any thread, and reach child processes too. Zero changes nothing.
struct GpuControls {
    // A device keeps those of this group that held when it was opened.
    std::atomic<Pose> pose;
    /// For every device but the first; see VulkanDrivers.
    std::atomic<Pose> otherPose;
    /// Lower limits, for a small tensor to pass: bytes in a binding, and workgroups along x.
    std::atomic<uint32_t> storageRange;
    std::atomic<uint32_t> workgroups;

    std::atomic<bool> refusesDevices;
    /// The allocation of this number, counted from 1, and all later ones find no memory.
    std::atomic<uint64_t> fullAtAllocation;
    /// The submission of this number and all later ones are accepted, but lose their device.
    std::atomic<uint64_t> lostAtSubmission;
    /// What is recorded meanwhile runs no shader, and so gives wrong results.
    std::atomic<bool> skipsShaders;
    /// A shader with a larger workgroup than the first is refused. With one larger than the second,
    /// it computes only its first pixel, and so is both fast and wrong.
    std::atomic<uint32_t> largestCompiledGroup;
    std::atomic<uint32_t> largestSoundGroup;
    /// A shader that has this among its constants, such as an activation's alpha, does the same.
    std::atomic<uint32_t> unsoundConstant;
    /// Of the latest copy to the host that has this many floats, each wait sorts as many as the
    /// second says, at its end. They are then wrong, but of the usual size.
    std::atomic<uint64_t> watchedFloats;
    std::atomic<uint64_t> sortedFloats;
    /// What a pipeline cache gives as its size.
    std::atomic<uint64_t> claimedCacheBytes;
    /// Meanwhile, every wait that has a time limit reaches it.
    std::atomic<bool> stalls;

    // Counts. An allocation is any call that creates an object of a device.
    std::atomic<uint64_t> devices;
    std::atomic<uint64_t> allocations;
    std::atomic<uint64_t> submissions;
    /// Than the first, of a software driver that poses as a discrete GPU.
    std::atomic<uint64_t> submissionsToOtherQueues;
    std::atomic<uint64_t> stalledWaits;
    /// For a fence, which ended with the work done.
    std::atomic<uint64_t> finishedWaits;
    /// Of buffers, between a queue and another driver or device.
    std::atomic<uint64_t> foreignHandOvers;
    /// Those that were compiled into a pipeline cache.
    std::atomic<uint64_t> cachedPipelines;
    /// The bytes that the latest pipeline cache began with.
    std::atomic<uint64_t> cacheBytes;

    /// The validation layer's messages. The text is cut short where it does not fit.
    std::atomic<uint64_t> messageBytes;
    std::array<char, 16384> messages;

    /// From the `nth` to come.
    void runOutOfMemory(uint64_t nth = 1) { fullAtAllocation = allocations + nth; }
    void loseDevice(uint64_t nth = 1) { lostAtSubmission = submissions + nth; }

    /// Clears everything, and takes the pose that ONNXINFER_TEST_GPU names: own (as when it is
    /// not set), integrated, discrete or pi5. A lost device stays lost.
    [[gnu::visibility("default")]] void reset();
};

/// The first process to ask creates them, and leaves their address in its environment.
[[gnu::visibility("default")]] GpuControls &gpuControls();

} // namespace onnxinfer::test
