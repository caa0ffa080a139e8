gpu_test_sources = files(
  'arrangement_test.cpp',
  'cache_test.cpp',
  'choice_test.cpp',
  'command_test.cpp',
  'concatenation_test.cpp',
  'conformance_test.cpp',
  'corpus_test.cpp',
  'failure_test.cpp',
  'fragments_test.cpp',
  'gpu_harness.cpp',
  'guard_test.cpp',
  'layers_test.cpp',
  'limits_test.cpp',
  'methods_test.cpp',
  'numbers_test.cpp',
  'partition_test.cpp',
  'queues_test.cpp',
  'random_models_test.cpp',
  'tuning_test.cpp',
)
gpu_test = executable('gpu-test', gpu_test_sources,
                      dependencies: [gpu_dep, harness_dep, json_dep, providers_dep, vulkan_test_dep])

# For each, the pose and the filter. The longest come first, so that the cores finish together.
conformance = '*OnnxBackendSuite.*:RecordedCases.*'
gpu_tests = {
  'conformance-pi5': ['pi5', conformance],
  'conformance': ['own', conformance],
  'corpus': ['own', 'GpuCorpus.*'],
  'random': ['own', '*RandomKinds.*'],
  'random-pi5': ['pi5', '*RandomKinds.*'],
  'random-discrete': ['discrete', 'Layers/RandomKinds.*'],
  'kernels': ['own', 'Tilings.*:LongestLoops.*:GpuLimits.*'],
  'methods': ['own', 'Methods.*'],
  'numbers': ['own', 'AwkwardFloats.*:ElementTypes.*:HalfPrecision.*'],
}
# What they leave has few shaders to compile, which is work that no sanitizer sees.
filters = []
foreach name, settings : gpu_tests
  filters += settings[1]
endforeach
others = {'host': ['own', '-' + ':'.join(filters)]}
gpu_tests = get_option('b_sanitize') == 'none' ? gpu_tests + others : others

seed = 0
foreach name, settings : gpu_tests
  test('gpu-' + name, gpu_test,
       args: ['--gtest_filter=' + settings[1], f'--gtest_random_seed=@seed@'],
       env: vulkan_test_env + {'ONNXINFER_TEST_GPU': settings[0],
                               'ONNXINFER_COMMAND': onnxinfer_command.full_path()},
       depends: onnxinfer_command, protocol: 'gtest', suite: 'gpu', timeout: 900)
  # So that each pose has another sample of the cases.
  seed += 101
endforeach

if get_option('b_sanitize') == 'none'
  test('gpu-matrices', find_program('on_recent_mesa.sh'),
       args: [gpu_test, '--gtest_filter=Methods.*Float16:HalfPrecision.*-*Attention*:*Windows*'],
       env: vulkan_test_env, protocol: 'gtest', suite: 'gpu', timeout: 900)
endif
