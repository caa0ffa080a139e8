harness_dep = declare_dependency(
  link_with: static_library('test-harness', 'cases.cpp', 'harness.cpp', 'random_model.cpp',
                            'recipes.cpp',
                            dependencies: [accelerators_dep, onnx_proto_dep, test_support_dep]),
  dependencies: [accelerators_dep, stream_dep, test_support_dep])

engine_test_sources = files(
  'conformance_test.cpp',
  'convolutions_test.cpp',
  'diagnosis_test.cpp',
  'feedback_test.cpp',
  'functions_test.cpp',
  'importer_test.cpp',
  'integer_test.cpp',
  'keeping_test.cpp',
  'layers_test.cpp',
  'limits_test.cpp',
  'mathematics_test.cpp',
  'narrow_test.cpp',
  'pair_placement_test.cpp',
  'passes_test.cpp',
  'precision_test.cpp',
  'quantised_test.cpp',
  'random_models_test.cpp',
  'runtime_test.cpp',
  'scheduling_test.cpp',
  'staged_test.cpp',
  'stream_test.cpp',
  'transformer_test.cpp',
  'turns_test.cpp',
  'weights_test.cpp',
)

engine_test = executable(
  'engine-test', engine_test_sources,
  # runtime_test.cpp watches allocations.
  link_args: '-Wl,--wrap=_Znwm,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign',
  dependencies: [harness_dep, highway_dep, providers_dep, onnx_proto_dep])
test('engine', engine_test, protocol: 'gtest', suite: 'engine', timeout: 120)

test('guard', executable('guard-test', 'cache_test.cpp', 'comparison_test.cpp', 'guard_test.cpp',
                         dependencies: harness_dep),
     protocol: 'gtest', suite: 'engine', timeout: 120)
