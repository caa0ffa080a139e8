executable('probe', 'probe.cpp', tensor_files_source,
           # Or the script `compare` would stand in for the standard header.
           implicit_include_directories: false,
           dependencies: [loader_dep, glib_dep])
