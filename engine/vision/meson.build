vision_sources = []

# Frame -> tensor.
vision_sources += files(
  'convert/image_writer.cpp',
  'convert/kernels.cpp',
  'convert/placement.cpp',
  'convert/row_reader.cpp',
  'convert/shuffle_table.cpp',
  'convert/tap_fetcher.cpp',
  'converter.cpp',
  'geometry.cpp',
)

vision_sources += files('image_input.cpp')

# Tensors -> results.
vision_sources += files(
  'decoder.cpp',
  'decoders/class_names.cpp',
  'decoders/classes.cpp',
  'decoders/families.cpp',
  'decoders/grid.cpp',
  'decoders/nms.cpp',
  'decoders/ultraface.cpp',
  'decoders/yolox.cpp',
  'decoders/yunet.cpp',
  'input_choice.cpp',
  'labels.cpp',
  'results.cpp',
  'results_json.cpp',
)

vision_deps = [base_dep, highway_dep, json_dep, dependency('glib-2.0', include_type: 'system')]
vision_lib = static_library('onnxinfer-vision', vision_sources, dependencies: vision_deps)
vision_dep = declare_dependency(link_with: vision_lib, dependencies: base_dep)
