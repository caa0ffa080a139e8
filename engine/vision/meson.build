# Frame -> tensor.
vision_sources = files(
  'convert/axis_filter.cpp',
  'convert/image_writer.cpp',
  'convert/placement.cpp',
  'convert/recipe.cpp',
  'convert/row_filter.cpp',
  'convert/row_reader.cpp',
  'convert/shuffle_table.cpp',
  'convert/tap_fetcher.cpp',
  'converter.cpp',
  'geometry.cpp',
  'image_input.cpp',
  'input_choice.cpp',
  'picture_size.cpp',
  'turned_crop.cpp',
)

# Tensors -> results.
vision_sources += files(
  'builtin_labels.cpp',
  'custom_finisher.cpp',
  'decoder.cpp',
  'decoders/advice.cpp',
  'decoders/class_names.cpp',
  'decoders/classes.cpp',
  'decoders/clues.cpp',
  'decoders/ctc.cpp',
  'decoders/dense_map.cpp',
  'decoders/depth.cpp',
  'decoders/direct_points.cpp',
  'decoders/embedding.cpp',
  'decoders/families.cpp',
  'decoders/grid.cpp',
  'decoders/heatmap.cpp',
  'decoders/image.cpp',
  'decoders/landing.cpp',
  'decoders/masks.cpp',
  'decoders/matte.cpp',
  'decoders/nms.cpp',
  'decoders/probabilities.cpp',
  'decoders/raw.cpp',
  'decoders/rearranged.cpp',
  'decoders/semantic.cpp',
  'decoders/text_regions.cpp',
  'decoders/ultraface.cpp',
  'decoders/values.cpp',
  'decoders/yolox.cpp',
  'decoders/yunet.cpp',
  'mask.cpp',
  'picture_decoder.cpp',
  'results.cpp',
  'results_json.cpp',
)

# Results -> tracks.
vision_sources += files(
  'tracking/appearance.cpp',
  'tracking/assignment.cpp',
  'tracking/association.cpp',
  'tracking/box_index.cpp',
  'tracking/motion.cpp',
  'tracking/track.cpp',
  'tracking/tracker.cpp',
)

# Detectors, and the parts that they share.
vision_sources += files(
  'decoders/anchors.cpp',
  'decoders/box_format.cpp',
  'decoders/dense_yolo.cpp',
  'decoders/detection_list.cpp',
  'decoders/detector_clues.cpp',
  'decoders/detr.cpp',
  'decoders/distance_head.cpp',
  'decoders/graph_nms.cpp',
  'decoders/levels.cpp',
  'decoders/list_outputs.cpp',
  'decoders/nanodet.cpp',
  'decoders/queries.cpp',
  'decoders/raw_yolov8.cpp',
  'decoders/rcnn_extras.cpp',
  'decoders/rf_detr.cpp',
  'decoders/rt_detr.cpp',
  'decoders/score_table.cpp',
  'decoders/scrfd.cpp',
  'decoders/ssd.cpp',
  'decoders/ssd_head.cpp',
  'decoders/ultralytics.cpp',
  'decoders/yolov10.cpp',
  'decoders/yolov5.cpp',
  'decoders/yolov8.cpp',
  'decoders/yolov8_obb.cpp',
  'decoders/yolov8_pose.cpp',
  'decoders/yolov8_seg.cpp',
)

# Labels, and the formats that they come in.
vision_sources += files(
  'documents/document.cpp',
  'documents/text.cpp',
  'label_files/label_map.cpp',
  'label_files/lines.cpp',
  'label_files/numbering.cpp',
  'label_files/table.cpp',
  'label_files/tree.cpp',
  'labels.cpp',
)
format_deps = [cpp.find_library('csv'), protobuf_dep, dependency('yaml-cpp', include_type: 'system')]

# What a model says about itself.
vision_sources += files(
  'input_settings.cpp',
  'metadata.cpp',
  'modelinfo.cpp',
  'pixel_steps.cpp',
  'profile.cpp',
  'obstacle.cpp',
  'published/mmdeploy.cpp',
  'published/paddle.cpp',
  'published/preparation.cpp',
  'published/published.cpp',
  'published/rf_detr.cpp',
  'published/subject.cpp',
  'published/timm.cpp',
  'published/transformers_config.cpp',
  'published/transformers_processor.cpp',
  'published/ultralytics.cpp',
)

# What it shows in a trial.
vision_sources += files(
  'evidence/behaviour.cpp',
  'evidence/colours.cpp',
  'evidence/difference.cpp',
  'evidence/picture_levels.cpp',
  'evidence/pictures.cpp',
  'evidence/understanding.cpp',
)

# Debian has OpenCV's pkg-config file only in the package that brings all of its modules.
opencv_dep = dependency('opencv4', required: false, include_type: 'system')
opencv_dep = declare_dependency(
  dependencies: [opencv_dep.partial_dependency(compile_args: true, includes: true),
                 cpp.find_library('opencv_imgproc'), cpp.find_library('opencv_core')],
  compile_args: opencv_dep.found() ? [] : ['-isystem', sys_root / 'usr/include/opencv4'])

vision_deps = [settings_dep, highway_dep, json_dep, opencv_dep, glib_dep, format_deps]
vision_simd_lib = static_library('onnxinfer-vision-simd', 'convert/kernels.cpp',
                                 dependencies: [base_dep, highway_dep],
                                 override_options: highway_options)
vision_lib = static_library('onnxinfer-vision', vision_sources, link_with: vision_simd_lib,
                            dependencies: vision_deps)
vision_dep = declare_dependency(link_with: vision_lib, dependencies: settings_dep)
