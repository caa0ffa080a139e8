executable('probe', 'probe.cpp', tensor_files_source,
           # Or the script `compare` would stand in for the standard header.
           implicit_include_directories: false,
           dependencies: [providers_dep, glib_dep])

executable('crowds', 'crowds.cpp', implicit_include_directories: false, dependencies: vision_dep,
           build_by_default: false)
executable('replay', 'replay.cpp', implicit_include_directories: false, dependencies: library_dep,
           build_by_default: false)
executable('checking', 'checking.cpp', implicit_include_directories: false,
           dependencies: accelerators_dep, build_by_default: false)
