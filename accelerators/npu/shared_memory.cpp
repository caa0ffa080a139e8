#include "accelerators/npu/shared_memory.h"

#include "engine/base/tensor.h"

#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

namespace onnxinfer::npu {
namespace {

Descriptor fromHeap(size_t size)
{
    const Descriptor heap(open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC));
    dma_heap_allocation_data request{.len = size, .fd_flags = O_RDWR | O_CLOEXEC};
    return Descriptor(
        heap && ioctl(heap.get(), DMA_HEAP_IOCTL_ALLOC, &request) == 0 ? int(request.fd) : -1);
}

Descriptor sealedFile(size_t size)
{
    Descriptor file(memfd_create("onnxinfer-tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    requireSystem(file && ftruncate(file.get(), off_t(size)) == 0 &&
                      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ==
                          0,
                  "allocate shared memory");
    return file;
}

} // namespace

SharedMemory::SharedMemory(size_t size) : charge_(size), file_(fromHeap(size + kTensorSlack))
{
    if (!file_)
        file_ = sealedFile(size + kTensorSlack);
    void *start =
        mmap(nullptr, size + kTensorSlack, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    requireSystem(start != MAP_FAILED, "map shared memory");
    bytes_ = {static_cast<std::byte *>(start), size};
}

SharedMemory::~SharedMemory()
{
    munmap(bytes_.data(), bytes_.size() + kTensorSlack);
}

} // namespace onnxinfer::npu
