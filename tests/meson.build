tests_option = get_option('tests').require(have_npu and have_overlay,
                                           error_message: 'they need the NPU and the overlay')
gtest_dep = dependency('gtest', main: true, required: tests_option, include_type: 'system')
gmock_dep = dependency('gmock', required: tests_option, include_type: 'system')
if not (gtest_dep.found() and gmock_dep.found())
  subdir_done()
endif
# Optimising the tests' own code takes far longer than it saves.
gtest_dep = declare_dependency(dependencies: gtest_dep, compile_args: '-O0')

test('layers', find_program('python3'), args: ['-B', files('layers_test.py')], suite: 'engine')

subdir('support')
if have_gpu
  subdir('vulkan')
endif
subdir('vision')
subdir('engine')
if have_gpu
  subdir('gpu')
endif
subdir('elements')
subdir('library')
subdir('installed')
subdir('npu')
subdir('pipelines')
if have_python
  subdir('python')
endif
if have_server
  subdir('server')
endif
subdir('tools')
subdir('fuzz')
