gst_output_deps = [drawing_dep, gst_link_dep, library_dep]
gst_output_sources = files(
  'capture_time.cpp',
  'frame_timer.cpp',
  'tensorjson.cpp',
  'tensortrack.cpp',
)
if have_overlay
  gst_output_sources += files('tensoroverlay.cpp')
endif
gst_output_lib = static_library('onnxinfer-gst-output', gst_output_sources,
                                dependencies: gst_output_deps)
gst_output_dep = declare_dependency(link_with: gst_output_lib, dependencies: gst_output_deps)
