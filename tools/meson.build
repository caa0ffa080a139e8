onnxinfer_command = executable(
  'onnxinfer', 'bench.cpp', 'check.cpp', 'launch_line.cpp', 'main.cpp', 'options.cpp', 'run.cpp', 'tensor_files.cpp',
  dependencies: [accelerators_dep, vision_dep, json_dep, dependency('CLI11', include_type: 'system'),
                 dependency('glib-2.0', include_type: 'system')],
  install: true)
