vendors_rules = static_library('vendors-rules', 'vendors_rules.cpp',
                               include_directories: project_include,
                               dependencies: [cpp.find_library('onnx'), onnx_proto_dep])

# For each, the entry points that it has, and the newest version of the API that it admits to.
stand_ins = []
foreach name, settings : {'vsinpu': ['VSINPU', 22], 'vsinpu-old': ['VSINPU_OLD', 8],
                          'tidl': ['TIDL', 22], 'tidl-old': ['TIDL_OLD', 15]}
  stand_ins += shared_module(name, 'stand_in.cpp',
                             cpp_args: ['-D' + settings[0], '-DNEWEST_API=@0@'.format(settings[1])],
                             include_directories: project_include,
                             link_with: vendors_rules,
                             dependencies: [json_dep, dependency('dl')])
endforeach

npu_test_env = {
  'ONNXINFER_COMMAND': onnxinfer_command.full_path(),
  'ONNXINFER_NPU_WORKER': npu_worker.full_path(),
  'ONNXINFER_PLUGIN': gst_plugin.full_path(),
  'ONNXINFER_TEST_STAND_INS': meson.current_build_dir(),
}
if get_option('b_sanitize') != 'none'
  # Vendors load their libraries with RTLD_DEEPBIND, which ASan does not allow.
  npu_test_env += {'ONNXINFER_TEST_QNN': '', 'ONNXINFER_TEST_OPENVINO': ''}
  # A few random models of each recipe take the same paths as many.
  npu_test_env += {'ONNXINFER_TEST_ONE_IN': '12'}
endif
npu_test_needs = stand_ins + [gst_plugin, npu_worker, onnxinfer_command]

test('npu', executable('npu-test', 'command_test.cpp', 'guard_test.cpp',
                       'translation_test.cpp', 'vendors_test.cpp',
                       dependencies: [harness_dep, json_dep, providers_dep]),
     env: npu_test_env, depends: npu_test_needs, protocol: 'gtest', suite: 'npu', timeout: 900)
test('npu-elements', executable('npu-elements-test', 'pipeline_test.cpp',
                                dependencies: pipeline_test_dep),
     env: element_test_env + npu_test_env, depends: npu_test_needs,
     protocol: 'gtest', suite: 'npu', timeout: 180)
