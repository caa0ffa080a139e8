# Frame -> tensor.
test('converter',
     executable('converter-test', 'change_test.cpp', 'converter_test.cpp', 'crops_test.cpp',
                'geometry_test.cpp', 'input_choice_test.cpp',
                dependencies: [vision_dep, highway_dep, test_support_dep]),
     protocol: 'gtest', suite: 'vision')

# Tensors -> results.
decoder_test_sources = files(
  'builtin_labels_test.cpp',
  'decoder_test.cpp',
  'dense_test.cpp',
  'detectors_test.cpp',
  'families_test.cpp',
  'labels_test.cpp',
  'metadata_test.cpp',
  'modelinfo_test.cpp',
  'published_test.cpp',
  'results_test.cpp',
  'settings_test.cpp',
  'variants_test.cpp',
  'trained_test.cpp',
  'yolo_test.cpp',
)
test('decoder',
     executable('decoder-test', decoder_test_sources,
                dependencies: [vision_dep, json_dep, test_support_dep]),
     env: {'ONNXINFER_DOCS': meson.project_source_root() / 'docs',
           'ONNXINFER_RECORDINGS': meson.current_source_dir() / 'trained'},
     protocol: 'gtest', suite: 'vision')

# Frame -> tiles, and their results -> the frame's.
test('stitching',
     executable('stitching-test', 'framing_test.cpp', 'stitching_test.cpp',
                dependencies: [vision_dep, test_support_dep]),
     protocol: 'gtest', suite: 'vision')

# Results -> tracks and events.
test('tracking',
     executable('tracking-test', 'events_test.cpp', 'matching_test.cpp', 'rules_file_test.cpp',
                'steadiness_test.cpp', 'stillness_test.cpp', 'tracking_test.cpp',
                dependencies: [vision_dep, test_support_dep]),
     protocol: 'gtest', suite: 'vision')

# Results -> what is hidden.
test('redaction',
     executable('redaction-test', 'redaction_test.cpp',
                dependencies: [redaction_dep, test_support_dep]),
     protocol: 'gtest', suite: 'vision')
