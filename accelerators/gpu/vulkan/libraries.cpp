// The bodies of the two libraries that come as headers.
#define VOLK_IMPLEMENTATION
#include <volk.h>

#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
// It would abort the host over what a driver returns.
#define VMA_ASSERT(condition) static_cast<void>(sizeof(condition))
#include <vk_mem_alloc.h>
