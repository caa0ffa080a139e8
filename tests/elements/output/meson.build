output_test_sources = files(
  'drawing_test.cpp',
  'main.cpp',
  'tensorevents_test.cpp',
  'tensorjson_test.cpp',
  'tensoroverlay_test.cpp',
  'tensorredact_test.cpp',
  'tensortrack_test.cpp',
)
test('output',
     executable('output-test', output_test_sources,
                dependencies: [gst_elements_dep, json_dep, test_support_dep,
                               dependency('gstreamer-check-1.0', include_type: 'system')]),
     env: element_test_env, protocol: 'gtest', suite: 'elements', timeout: 120)
