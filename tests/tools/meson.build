test('command',
     executable('command-test', 'command_test.cpp', 'pictures_test.cpp', picture_files_source,
                dependencies: [base_dep, json_dep, pixbuf_dep, test_support_dep]),
     env: {'ONNXINFER_COMMAND': onnxinfer_command.full_path(),
           'ONNXINFER_DOCS': meson.project_source_root() / 'docs'},
     depends: onnxinfer_command,
     protocol: 'gtest', suite: 'tools')
