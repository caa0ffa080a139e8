test('output',
     executable('output-test', 'main.cpp', 'tensorjson_test.cpp', 'tensoroverlay_test.cpp',
                'tensorevents_test.cpp', 'tensortrack_test.cpp',
                dependencies: [gst_elements_dep, json_dep, test_support_dep,
                               dependency('gstreamer-check-1.0', include_type: 'system')]),
     env: element_test_env, protocol: 'gtest', suite: 'elements', timeout: 120)
