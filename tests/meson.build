gtest_dep = dependency('gtest', main: true, required: get_option('tests'), include_type: 'system')
gmock_dep = dependency('gmock', required: get_option('tests'), include_type: 'system')
if not (gtest_dep.found() and gmock_dep.found())
  subdir_done()
endif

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
subdir('npu')
subdir('pipelines')
if have_server
  subdir('server')
endif
subdir('tools')
subdir('fuzz')
