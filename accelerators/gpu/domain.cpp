#include "accelerators/gpu/domain.h"

#include "accelerators/gpu/convert/converter.h"

#include <map>

namespace onnxinfer::gpu {
namespace {

class Uploader final : public TensorAllocator {
public:
    explicit Uploader(std::shared_ptr<Context> context) : converter_(std::move(context)) {}

    DeviceTensors allocate(size_t size, const std::function<void(std::byte *)> &fill) override
    {
        if (size > capacity_) {
            onHost_ = allocateBytes(size);
            capacity_ = size;
        }
        fill(onHost_.get());
        return tensorsIn(converter_.upload({onHost_.get(), size}));
    }

private:
    Converter converter_;
    /// The memory that a device maps may be slow to read, and to write out of order.
    std::shared_ptr<std::byte> onHost_;
    size_t capacity_ = 0;
};

struct GpuDomain final : MemoryDomain {
    explicit GpuDomain(std::shared_ptr<Context> context) : context(std::move(context)) {}

    const char *capsFeature() const override { return kTensorFeature; }
    std::unique_ptr<TensorAllocator> createAllocator() const override
    {
        return std::make_unique<Uploader>(context);
    }
    Transfers transfers() const override { return {context->uploads, context->downloads}; }

    bool canStandInFor(const MemoryDomain &other) const override
    {
        const auto *gpu = dynamic_cast<const GpuDomain *>(&other);
        return gpu && !context->isLost() && identity() == gpu->identity();
    }

    /// Handles differ between Vulkan instances.
    std::array<uint32_t, 3> identity() const
    {
        const VkPhysicalDeviceProperties &properties = context->hardware().properties;
        return {properties.vendorID, properties.deviceID, properties.driverVersion};
    }

    std::shared_ptr<Context> context;
};

} // namespace

Domain openDomain()
{
    return domainOf(Context::open(-1));
}

Domain domainOf(const std::shared_ptr<Context> &context)
{
    static std::mutex mutex; // Guards `known`.
    static std::map<const Context *, Domain::weak_type> known;
    const std::scoped_lock lock(mutex);
    std::erase_if(known, [](const auto &entry) { return entry.second.expired(); });
    Domain domain = known[context.get()].lock();
    if (!domain)
        known[context.get()] = domain = std::make_shared<GpuDomain>(context);
    return domain;
}

std::shared_ptr<Context> contextOf(const Domain &domain)
{
    const auto *gpu = dynamic_cast<const GpuDomain *>(domain.get());
    return gpu ? gpu->context : nullptr;
}

DeviceTensors tensorsIn(std::shared_ptr<const Buffer> buffer)
{
    return [buffer = std::move(buffer)](size_t offset) {
        return std::make_shared<const BufferBytes>(buffer, offset);
    };
}

} // namespace onnxinfer::gpu
