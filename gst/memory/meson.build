gst_memory_sources = files('device_tensors.cpp', 'memory.cpp')
gst_memory_deps = [gst_core_dep, stream_dep]

# Only the headers of GStreamer's Vulkan library. They need none of the window systems that its
# pkg-config file asks for.
vulkan_frames_option = get_option('vulkan_frames').require(have_gpu)
have_gst_vulkan = vulkan_frames_option.allowed()
if have_gst_vulkan and not cpp.has_header('gst/vulkan/vulkan.h', dependencies: gst_dep)
  fetched = run_command(meson.project_source_root() / 'scripts/fetch-gst-vulkan-headers',
                        check: vulkan_frames_option.enabled())
  have_gst_vulkan = fetched.returncode() == 0
  if have_gst_vulkan
    gst_memory_deps += declare_dependency(
      include_directories: include_directories(fetched.stdout().strip(), is_system: true))
  endif
endif

if have_gpu
  gst_allocators_dep = dependency('gstreamer-allocators-1.0', version: gst_version,
                                  include_type: 'system')
  gst_memory_sources += files('vulkan/dma_buf_planes.cpp', 'vulkan/planes.cpp', 'vulkan/vulkan.cpp',
                              have_gst_vulkan ? 'vulkan/frames.cpp' : 'vulkan/frames_absent.cpp')
  gst_memory_deps += [gpu_dep, gst_allocators_dep]
endif
summary('Frames in Vulkan memory', have_gst_vulkan, bool_yn: true)

gst_memory_lib = static_library('onnxinfer-gst-memory', gst_memory_sources,
                                cpp_args: '-DONNXINFER_GPU=@0@'.format(have_gpu.to_int()),
                                dependencies: gst_memory_deps)
gst_memory_dep = declare_dependency(link_with: gst_memory_lib, dependencies: gst_memory_deps)
