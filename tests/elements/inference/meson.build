pipeline_test_deps = [gst_core_dep, json_dep, test_support_dep,
                      dependency('gstreamer-app-1.0', include_type: 'system'),
                      dependency('gstreamer-check-1.0', include_type: 'system')]
# A static library takes in those that it links to, and two that are linked whole would then clash.
pipeline_test_headers = []
foreach dep : pipeline_test_deps
  pipeline_test_headers += dep.partial_dependency(compile_args: true, includes: true, sources: true)
endforeach
pipeline_test_dep = declare_dependency(
  link_whole: static_library('pipeline-test', 'main.cpp', 'pipeline.cpp',
                             dependencies: pipeline_test_headers),
  dependencies: pipeline_test_deps)

# These load the real plugin, and see only what an application sees.
inference_test_sources = files(
  'convert_test.cpp',
  'corpus_test.cpp',
  'errors_test.cpp',
  'exports_test.cpp',
  'lanes_test.cpp',
  'link_test.cpp',
  'orientation_test.cpp',
  'settings_test.cpp',
  'signals_test.cpp',
  'stages_test.cpp',
  'stream_test.cpp',
  'tracks_test.cpp',
  'trial_test.cpp',
)
test('inference',
     executable('inference-test', inference_test_sources,
                dependencies: [pipeline_test_dep, stream_dep]),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()},
     depends: [gst_plugin, npu_worker],
     protocol: 'gtest', suite: 'elements', timeout: 180)

test('tiles', executable('tiles-test', 'tiles_test.cpp', dependencies: pipeline_test_dep),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()},
     depends: gst_plugin, protocol: 'gtest', suite: 'elements', timeout: 120)

test('outside-back-end',
     executable('outside-back-end-test', 'outside_back_end_test.cpp',
                dependencies: [pipeline_test_dep, gst_elements_dep, providers_dep]),
     env: element_test_env, protocol: 'gtest', suite: 'elements', timeout: 60)

test('sound', executable('sound-test', 'front_end_test.cpp', 'sound_test.cpp',
                         dependencies: [pipeline_test_dep, audio_dep]),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()},
     depends: gst_plugin, protocol: 'gtest', suite: 'elements', timeout: 120)

# Apart, since scripts/test-threads runs these.
glib_ordering = static_library('glib-ordering', 'glib_ordering.cpp', dependencies: gst_dep,
                               build_by_default: false)
test('live',
     executable('live-test', 'backlog_test.cpp', 'live_test.cpp', 'reuse_test.cpp',
                'sharing_test.cpp',
                dependencies: [pipeline_test_dep, gst_elements_dep],
                link_whole: get_option('b_sanitize') == 'thread' ? glib_ordering : [],
                export_dynamic: true),
     env: element_test_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()},
     depends: gst_plugin, protocol: 'gtest', suite: 'elements', timeout: 180)
