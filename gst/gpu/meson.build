gst_gpu_sources = files('tensor_memory.cpp')
gst_gpu_deps = [gst_core_dep, gpu_dep]

# Only the headers of GStreamer's Vulkan library. They need none of the window systems that its
# pkg-config file asks for.
vulkan_frames_option = get_option('vulkan_frames').require(have_gpu)
have_gst_vulkan = vulkan_frames_option.allowed()
if have_gst_vulkan and not cpp.has_header('gst/vulkan/vulkan.h', dependencies: gst_dep)
  fetched = run_command(meson.project_source_root() / 'scripts/fetch-gst-vulkan-headers',
                        check: vulkan_frames_option.enabled())
  have_gst_vulkan = fetched.returncode() == 0
  if have_gst_vulkan
    gst_gpu_deps += declare_dependency(
      include_directories: include_directories(fetched.stdout().strip(), is_system: true))
  endif
endif

if have_gpu
  gst_allocators_dep = dependency('gstreamer-allocators-1.0', version: gst_version,
                                  include_type: 'system')
  gst_gpu_sources += files('converter.cpp', 'dma_buf_planes.cpp', 'gpu.cpp', 'planes.cpp')
  gst_gpu_deps += [gpu_convert_dep, gst_allocators_dep]
else
  gst_gpu_sources += files('gpu_absent.cpp')
endif
gst_gpu_sources += files(have_gst_vulkan ? 'vulkan_frames.cpp' : 'vulkan_frames_absent.cpp')
summary('Frames in Vulkan memory', have_gst_vulkan, bool_yn: true)

gst_gpu_lib = static_library('onnxinfer-gst-gpu', gst_gpu_sources, dependencies: gst_gpu_deps)
gst_gpu_dep = declare_dependency(link_with: gst_gpu_lib, dependencies: gst_gpu_deps)
