picture_files_deps = [dependency('gdk-pixbuf-2.0', include_type: 'system'),
                      dependency('libexif', include_type: 'system')]
agreement_source = files('agreement.cpp')
picture_files_source = files('picture_files.cpp')
tensor_files_source = files('tensor_files.cpp')

# Apart from the command, so that tests can give it back ends of their own.
verification_deps = [providers_dep, json_dep, picture_files_deps]
verification_lib = static_library(
  'onnxinfer-verification', agreement_source, picture_files_source, tensor_files_source,
  'model_pair.cpp',
  'options.cpp',
  'picture_setup.cpp',
  'verify/diagnosis.cpp',
  'verify/subject.cpp',
  'verify/verification.cpp',
  'verify/witness.cpp',
  dependencies: verification_deps)
verification_dep = declare_dependency(link_with: verification_lib, dependencies: verification_deps)

command_sources = files(
  'bench.cpp',
  'check.cpp',
  'colour_trials.cpp',
  'drawings.cpp',
  'explain.cpp',
  'export.cpp',
  'launch_line.cpp',
  'main.cpp',
  'picture_list.cpp',
  'predict.cpp',
  'predictor.cpp',
  'progress.cpp',
  'quantize.cpp',
  'quantize_report.cpp',
  'run.cpp',
  'verify/verify.cpp',
)
onnxinfer_command = executable(
  'onnxinfer', command_sources,
  dependencies: [verification_dep, drawing_dep, quantise_dep,
                 dependency('CLI11', include_type: 'system')],
  link_args: '-Wl,--gc-sections',
  install: true, install_rpath: libraries_from_commands / meson.project_name())
