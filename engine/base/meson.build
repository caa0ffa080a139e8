base_lib = static_library('onnxinfer-base', 'budget.cpp', 'cache.cpp', 'error.cpp', 'file.cpp',
                          'interruption.cpp', 'noise.cpp', 'tensor.cpp', 'tensor_type.cpp',
                          include_directories: project_include,
                          dependencies: [fmt_dep, glib_dep])
base_dep = declare_dependency(link_with: base_lib,
                              include_directories: project_include,
                              dependencies: fmt_dep)
