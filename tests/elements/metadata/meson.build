metas_test_sources = files('metas_test.cpp')
interop_test_sources = files('picture_test.cpp', 'readers_test.cpp')
if gst_analytics_dep.found() and gst_analytics_dep.version().version_compare('>= 1.26')
  metas_test_sources += files('analytics_test.cpp')
  interop_test_sources += files('upstream_test.cpp')
endif

test('metas',
     executable('metas-test', metas_test_sources, dependencies: [gst_core_dep, gtest_dep, gmock_dep]),
     env: element_test_env, protocol: 'gtest', suite: ['elements', 'metadata'])

# Apart, since the plugin registers its own copy of our meta.
test('interop', executable('interop-test', interop_test_sources, dependencies: pipeline_test_dep),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()}, depends: gst_plugin,
     protocol: 'gtest', suite: ['elements', 'metadata'], timeout: 120)
