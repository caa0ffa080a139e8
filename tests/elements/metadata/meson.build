metas_test_sources = files('metas_test.cpp')
interop_test_sources = files('picture_test.cpp', 'readers_test.cpp')
has_upstream_peers = gst_analytics_dep.found() and gst_analytics_dep.version().version_compare('>= 1.26')
if has_upstream_peers
  metas_test_sources += files('analytics_test.cpp')
  interop_test_sources += files('upstream_test.cpp')
  if gst_analytics_dep.version().version_compare('>= 1.28')
    interop_test_sources += files('moves_test.cpp', 'tensor_decoders_test.cpp')
  endif
endif

test('metas',
     executable('metas-test', metas_test_sources, dependencies: [library_dep, gtest_dep, gmock_dep]),
     env: element_test_env, protocol: 'gtest', suite: ['elements', 'metadata'])

interop_test = executable('interop-test', interop_test_sources, dependencies: pipeline_test_dep)
interop_test_env = element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()}
test('interop', interop_test, env: interop_test_env, depends: gst_plugin, protocol: 'gtest',
     suite: ['elements', 'metadata'], timeout: 120)
if has_upstream_peers
  # Both plugins bring ONNX's messages and an XNNPACK, and the first to load may lend its symbols.
  test('interop-loaded-second', interop_test, args: '--gtest_filter=Upstream.OnnxInference*',
       env: interop_test_env + {'ONNXINFER_LOAD_FIRST': 'onnx'}, depends: gst_plugin,
       protocol: 'gtest', suite: ['elements', 'metadata'], timeout: 120)
endif
