gst_version = '>= 1.22'
gst_dep = dependency('gstreamer-1.0', version: gst_version, include_type: 'system')
gst_audio_dep = dependency('gstreamer-audio-1.0', version: gst_version, include_type: 'system')
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system')
gst_tag_dep = dependency('gstreamer-tag-1.0', version: gst_version, include_type: 'system')
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system')

subdir('core')
subdir('library')
subdir('memory')
subdir('protocol')
subdir('elements')

gst_plugin = shared_module(
  'gstonnxinfer', 'plugin.cpp', dependencies: [gst_elements_dep, providers_dep, unwinder_dep],
  # The static libraries inside must not clash with a host's own.
  link_args: ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map', install: true, install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..:$ORIGIN/..' / meson.project_name())

plugin_environment = environment()
plugin_environment.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(plugin_environment)
