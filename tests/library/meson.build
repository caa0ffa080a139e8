# These load the real plugin, and use only the public API.
test('library',
     executable('library-test', 'decoder_test.cpp', 'outputs_test.cpp', 'results_test.cpp',
                dependencies: [application_dep, pipeline_test_dep]),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()}, depends: gst_plugin,
     protocol: 'gtest', suite: ['elements', 'library'], timeout: 120)
