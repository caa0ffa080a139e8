base_lib = static_library('onnxinfer-base', 'budget.cpp', 'error.cpp', 'file.cpp',
                          'interruption.cpp', 'tensor.cpp', 'tensor_type.cpp',
                          include_directories: project_include,
                          dependencies: fmt_dep)
base_dep = declare_dependency(link_with: base_lib,
                              include_directories: project_include,
                              dependencies: fmt_dep)
