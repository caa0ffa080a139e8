gst_output_deps = [gst_core_dep, dependency('pangocairo', include_type: 'system')]
gst_output_sources = files(
  'annotator.cpp',
  'canvas.cpp',
  'caption.cpp',
  'capture_time.cpp',
  'frame_timer.cpp',
  'stencil.cpp',
  'tag_renderer.cpp',
  'tensorjson.cpp',
  'tensoroverlay.cpp',
  'tensortrack.cpp',
)
gst_output_lib = static_library('onnxinfer-gst-output', gst_output_sources,
                                dependencies: gst_output_deps)
gst_output_dep = declare_dependency(link_with: gst_output_lib, dependencies: gst_output_deps)
