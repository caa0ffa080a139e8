gst_link_sources = files(
  'buffer_pool.cpp',
  'frame_caps.cpp',
  'frame_converter.cpp',
  'frame_copy.cpp',
  'lost_results.cpp',
  'model_event.cpp',
  'payload.cpp',
  'relay.cpp',
  'settings_query.cpp',
  'shared_pool.cpp',
  'shared_value.cpp',
  'staging.cpp',
)
gst_link_deps = [gst_gpu_dep, library_dep, npu_dep]
gst_link_lib = static_library('onnxinfer-gst-link', gst_link_sources, dependencies: gst_link_deps)
gst_link_dep = declare_dependency(link_with: gst_link_lib, dependencies: gst_link_deps)
