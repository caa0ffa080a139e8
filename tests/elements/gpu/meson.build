dma_buf_layer = shared_module(
  'dma-buf-layer', 'dma_buf_layer.cpp', '../../vulkan/layer.cpp',
  include_directories: project_include, dependencies: threads_dep,
  link_depends: fs.copyfile('dma_buf_layer.json'), link_args: '-Wl,-z,nodelete')

gpu_elements_sources = files(
  'dma_buf_test.cpp',
  'failure_test.cpp',
  'negotiation_test.cpp',
  'shader_test.cpp',
  'support.cpp',
  'vulkan_frames_test.cpp',
)
gpu_elements_env = element_test_env + posed_decoders_env + vulkan_test_env + {
  # Unwinding in malloc() deadlocks with the driver's generated code, and without it GLib's leaks
  # cannot be told from ours. GStreamer's leak tracer still runs.
  'ASAN_OPTIONS': 'detect_leaks=0',
  'ONNXINFER_PLUGIN': gst_plugin.full_path(),
  'VK_ADD_LAYER_PATH': ':'.join(vulkan_test_env['VK_ADD_LAYER_PATH'],
                                meson.current_build_dir() / 'dma_buf_layer.json'),
}
test('gpu-elements',
     executable('gpu-elements-test', gpu_elements_sources,
                cpp_args: '-DHAVE_GST_VULKAN=@0@'.format(have_gst_vulkan.to_int()),
                dependencies: [pipeline_test_dep, vulkan_test_dep, gst_allocators_dep,
                               gst_memory_dep.partial_dependency(includes: true)]),
     env: gpu_elements_env, depends: [gst_plugin, dma_buf_layer, posed_decoders], protocol: 'gtest',
     suite: ['elements', 'gpu'], timeout: 300)
