gst_output_deps = [gst_core_dep, drawing_dep]
gst_output_sources = files(
  'capture_time.cpp',
  'frame_timer.cpp',
  'tensorjson.cpp',
  'tensoroverlay.cpp',
  'tensortrack.cpp',
)
gst_output_lib = static_library('onnxinfer-gst-output', gst_output_sources,
                                dependencies: gst_output_deps)
gst_output_dep = declare_dependency(link_with: gst_output_lib, dependencies: gst_output_deps)
