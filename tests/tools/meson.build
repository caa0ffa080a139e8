test('command',
     executable('command-test', 'agreement_test.cpp', 'command_test.cpp', 'pictures_test.cpp',
                'predict_test.cpp', 'quantize_test.cpp', agreement_source, picture_files_source,
                dependencies: [cpp.find_library('onnx'), engine_dep, json_dep, onnx_proto_dep,
                               picture_files_deps, test_support_dep, vision_dep]),
     env: {'ONNXINFER_COMMAND': onnxinfer_command.full_path(),
           'ONNXINFER_DOCS': meson.project_source_root() / 'docs'},
     depends: onnxinfer_command,
     protocol: 'gtest', suite: 'tools')

test('verify',
     executable('verify-test', 'verify_test.cpp', dependencies: [harness_dep, verification_dep]),
     env: npu_test_env, depends: [stand_ins, npu_worker, onnxinfer_command],
     protocol: 'gtest', suite: 'tools', timeout: 180)
