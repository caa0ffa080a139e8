test('command',
     executable('command-test', 'command_test.cpp', dependencies: [json_dep, test_support_dep]),
     env: {'ONNXINFER_COMMAND': onnxinfer_command.full_path()}, depends: onnxinfer_command,
     protocol: 'gtest', suite: 'tools')
