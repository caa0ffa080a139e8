gst_analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24',
                               required: get_option('analytics'), include_type: 'system')
gst_core_sources = files(
  'caps_features.cpp',
  'capture_time.cpp',
  'frame_sharing.cpp',
  'frame_timer.cpp',
  'neighbours.cpp',
  'orientation_tags.cpp',
  'registered_names.cpp',
  'sound.cpp',
  'tensor_caps.cpp',
  'tensor_groups.cpp',
  'tensors_meta.cpp',
  'unpacking.cpp',
  'video.cpp',
  'video_formats.cpp',
)

gst_core_deps = [gst_dep, gst_audio_dep, gst_video_dep, gst_analytics_dep, vision_dep]
gst_core_args = ['-DONNXINFER_TENSOR_META=@0@'.format(
  (gst_analytics_dep.found() and gst_analytics_dep.version().version_compare('>= 1.26')).to_int())]
gst_core_lib = static_library('onnxinfer-gst-core', gst_core_sources, cpp_args: gst_core_args,
                              dependencies: gst_core_deps)
gst_core_dep = declare_dependency(link_with: gst_core_lib, dependencies: gst_core_deps)

# For what is loaded into others' processes. 32-bit ARM unwinds through another interface.
unwinder_dep = host_machine.cpu_family() == 'arm' ? [] : declare_dependency(
  # TSan gives each function a clean-up, after which the one that resumes would call itself.
  link_whole: static_library('onnxinfer-unwinder', 'unwinder.cpp', cpp_args: '-fno-sanitize=thread'),
  link_args: '-Wl,--wrap=_Unwind_Resume,--wrap=__gxx_personality_v0', dependencies: dependency('dl'))
