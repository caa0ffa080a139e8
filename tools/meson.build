command_sources = files(
  'bench.cpp',
  'check.cpp',
  'colour_trials.cpp',
  'explain.cpp',
  'launch_line.cpp',
  'main.cpp',
  'options.cpp',
  'picture_files.cpp',
  'picture_setup.cpp',
  'run.cpp',
  'tensor_files.cpp',
)
onnxinfer_command = executable(
  'onnxinfer', command_sources,
  dependencies: [loader_dep, drawing_dep, json_dep, dependency('CLI11', include_type: 'system'),
                 dependency('gdk-pixbuf-2.0', include_type: 'system')],
  install: true)
