base_sources = files(
  'cache.cpp',
  'error.cpp',
  'file.cpp',
  'heap.cpp',
  'image_input.cpp',
  'interruption.cpp',
  'memory_quota.cpp',
  'noise.cpp',
  'tensor.cpp',
  'tensor_type.cpp',
)
base_lib = static_library('onnxinfer-base', base_sources, include_directories: project_include,
                          dependencies: [fmt_dep, glib_dep])
base_dep = declare_dependency(link_with: base_lib,
                              include_directories: project_include,
                              dependencies: fmt_dep)
