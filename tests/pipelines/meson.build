test('pipelines',
     executable('pipelines-test', 'pipelines_test.cpp',
                dependencies: [gst_core_dep, json_dep, test_support_dep]),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path(),
                              'ONNXINFER_PIPELINES': meson.project_source_root() / 'pipelines'},
     depends: gst_plugin, protocol: 'gtest', suite: 'pipelines', timeout: 300)

test('demo', find_program('python3'), args: ['-B', files('demo_test.py')], suite: 'pipelines')
