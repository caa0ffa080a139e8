pipeline_test_deps = [gst_core_dep, json_dep, test_support_dep,
                      dependency('gstreamer-app-1.0', include_type: 'system'),
                      dependency('gstreamer-check-1.0', include_type: 'system')]
pipeline_test_dep = declare_dependency(
  link_whole: static_library('pipeline-test', 'main.cpp', 'pipeline.cpp',
                             dependencies: pipeline_test_deps),
  dependencies: pipeline_test_deps)

# These load the real plugin, and see only what an application sees.
inference_test_sources = files(
  'convert_test.cpp',
  'corpus_test.cpp',
  'errors_test.cpp',
  'exports_test.cpp',
  'lanes_test.cpp',
  'link_test.cpp',
  'settings_test.cpp',
  'signals_test.cpp',
  'stream_test.cpp',
)
test('inference',
     executable('inference-test', inference_test_sources,
                dependencies: [pipeline_test_dep, engine_dep]),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()}, depends: gst_plugin,
     protocol: 'gtest', suite: 'elements', timeout: 180)
