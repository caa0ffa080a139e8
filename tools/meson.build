pixbuf_dep = dependency('gdk-pixbuf-2.0', include_type: 'system')
agreement_source = files('agreement.cpp')
picture_files_source = files('picture_files.cpp')
tensor_files_source = files('tensor_files.cpp')
command_sources = agreement_source + picture_files_source + tensor_files_source + files(
  'bench.cpp',
  'check.cpp',
  'colour_trials.cpp',
  'explain.cpp',
  'export.cpp',
  'launch_line.cpp',
  'main.cpp',
  'model_pair.cpp',
  'options.cpp',
  'picture_list.cpp',
  'picture_setup.cpp',
  'progress.cpp',
  'quantize.cpp',
  'quantize_report.cpp',
  'run.cpp',
)
onnxinfer_command = executable(
  'onnxinfer', command_sources,
  dependencies: [providers_dep, drawing_dep, json_dep, pixbuf_dep, quantise_dep,
                 dependency('CLI11', include_type: 'system')],
  link_args: '-Wl,--gc-sections',
  install: true, install_rpath: libraries_from_commands / meson.project_name())
