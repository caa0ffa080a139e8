quantise_sources = files(
  'calibration.cpp',
  'editing.cpp',
  'equalisation.cpp',
  'filters.cpp',
  'folding.cpp',
  'histogram.cpp',
  'network.cpp',
  'opset.cpp',
  'pairs.cpp',
  'placement.cpp',
  'quantise.cpp',
  'rounding.cpp',
  'sensitivity.cpp',
  'watch.cpp',
)
quantise_dep = declare_dependency(
  link_with: static_library('onnxinfer-quantise', quantise_sources, dependencies: engine_dep),
  dependencies: engine_dep)
