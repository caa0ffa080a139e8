library_headers = files(
  'onnxinfer/common.h',
  'onnxinfer/decoder.h',
  'onnxinfer/onnxinfer.h',
  'onnxinfer/outputs.h',
  'onnxinfer/results.h',
  'onnxinfer/warnings.h',
)
install_headers(library_headers, subdir: 'onnxinfer-1.0/onnxinfer')

library_sources = files(
  'custom_decoders.cpp',
  gst_analytics_dep.found() ? 'metas/analytics_meta.cpp' : 'metas/analytics_meta_absent.cpp',
  'metas/class_map.cpp',
  'metas/exif.cpp',
  'metas/matrix_transform.cpp',
  'metas/moved_results.cpp',
  'metas/results_meta.cpp',
  'metas/roi_meta.cpp',
  'metas/scaler_borders.cpp',
  'metas/track_times.cpp',
  'outputs.cpp',
  'results_contents.cpp',
  'results_on_frames.cpp',
  'warnings.cpp',
)
library_args = gst_core_args + ['-DG_LOG_DOMAIN="OnnxInfer"']

# A link to a shared library would leave a run path in the wheel's module. That stops a Python with
# libraries of its own, as conda's, from giving the same GLib to the module and to what it needs.
if is_wheel
  public_library = static_library('onnxinfer-1.0', library_sources, cpp_args: library_args,
                                  dependencies: [gst_core_dep, gst_tag_dep])
  library_dep = declare_dependency(link_with: public_library, dependencies: gst_core_dep,
                                   include_directories: '.')
  subdir_done()
endif

library_exports = configure_file(input: 'exports.map.in', output: 'exports.map',
                                 configuration: {'VERSION': meson.project_version()})
public_library = shared_library(
  'onnxinfer-1.0', library_sources, version: meson.project_version(),
  cpp_args: library_args,
  dependencies: [gst_core_dep, gst_tag_dep, unwinder_dep],
  # It registers types, which cannot be taken back.
  link_args: ['-Wl,-z,nodelete', '-Wl,--gc-sections',
              '-Wl,--version-script=' + meson.current_build_dir() / 'exports.map'],
  link_depends: library_exports, install: true)

# All that an application gets.
application_dep = declare_dependency(link_with: public_library, dependencies: gst_dep,
                                     include_directories: '.')
library_dep = declare_dependency(dependencies: [application_dep, gst_core_dep])

# Named by hand, or Meson would list the static libraries inside it.
import('pkgconfig').generate(name: 'onnxinfer-1.0', subdirs: 'onnxinfer-1.0',
                             description: 'Results, raw tensors and custom decoders of gst-onnxinfer',
                             libraries: ['-L${libdir}', '-lonnxinfer-1.0'], requires: 'gstreamer-1.0')

# The scanner runs a program that loads the library.
introspection = get_option('introspection').disable_auto_if(
  meson.is_cross_build() or get_option('b_sanitize') != 'none')
have_introspection = find_program('g-ir-scanner', required: introspection).found()
summary('Introspection', have_introspection, bool_yn: true)
if have_introspection
  import('gnome').generate_gir(
    public_library, sources: library_headers, namespace: 'OnnxInfer', nsversion: '1.0',
    identifier_prefix: 'OnnxInfer', symbol_prefix: 'onnx_infer', includes: 'Gst-1.0',
    header: 'onnxinfer/onnxinfer.h', export_packages: 'onnxinfer-1.0', dependencies: gst_dep,
    include_directories: include_directories('.'), fatal_warnings: get_option('werror'),
    install: true)
endif
