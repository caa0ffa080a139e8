gst_inference_deps = [gst_link_dep, gst_tag_dep, loader_dep]
gst_inference_sources = files(
  'backlog.cpp',
  'convert_settings.cpp',
  'exif_scanner.cpp',
  'exif_watch.cpp',
  'frame_consumer.cpp',
  'frame_selector.cpp',
  'infer_stats.cpp',
  'inference.cpp',
  'input_offer.cpp',
  'label_filter.cpp',
  'lag_meter.cpp',
  'model_swap.cpp',
  'onnxinfer.cpp',
  'orientation_tags.cpp',
  'picture_output.cpp',
  'refit.cpp',
  'stream_decoder.cpp',
  'tensorconvert.cpp',
  'tensordecode.cpp',
  'timekeeper.cpp',
  'upstream_errors.cpp',
  'work_queue.cpp',
)
gst_inference_lib = static_library('onnxinfer-gst-inference', gst_inference_sources,
                                   dependencies: gst_inference_deps)
gst_inference_dep = declare_dependency(link_with: gst_inference_lib,
                                       dependencies: gst_inference_deps)
