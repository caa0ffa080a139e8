vision_sources = []

# Frame -> tensor.
vision_sources += files(
  'convert/image_writer.cpp',
  'convert/kernels.cpp',
  'convert/placement.cpp',
  'convert/row_reader.cpp',
  'convert/shuffle_table.cpp',
  'converter.cpp',
  'geometry.cpp',
)

# Tensors -> results.

vision_deps = [base_dep, highway_dep, json_dep, dependency('glib-2.0', include_type: 'system')]
vision_lib = static_library('onnxinfer-vision', vision_sources, dependencies: vision_deps)
vision_dep = declare_dependency(link_with: vision_lib, dependencies: base_dep)
