posed_decoders = shared_module(
  'gstposeddecoders', 'posed_decoders.cpp',
  dependencies: [gst_dep, gst_video_dep,
                 dependency('gstreamer-allocators-1.0', include_type: 'system'),
                 base_dep.partial_dependency(compile_args: true, includes: true), fmt_dep])
posed_decoders_env = {'ONNXINFER_POSED_DECODERS': posed_decoders.full_path()}

# In the suite "metadata" too, which also runs with later releases of GStreamer.
test('boards',
     executable('boards-test', 'broadcast_test.cpp', 'decoders_test.cpp',
                dependencies: pipeline_test_dep, link_depends: posed_decoders),
     env: element_test_env + posed_decoders_env + {'ONNXINFER_PLUGIN': gst_plugin.full_path()},
     depends: gst_plugin, protocol: 'gtest', suite: ['elements', 'metadata'], timeout: 120)
