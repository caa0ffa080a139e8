gst_elements_sources = files(
  'chain_element.cpp',
  'element.cpp',
  'elements.cpp',
  'onnxinfer/backlog.cpp',
  'onnxinfer/infer_stats.cpp',
  'onnxinfer/inference.cpp',
  'onnxinfer/input_offer.cpp',
  'onnxinfer/lag_meter.cpp',
  'onnxinfer/model_swap.cpp',
  'onnxinfer/onnxinfer.cpp',
  'onnxinfer/timekeeper.cpp',
  'onnxinfer/upstream_errors.cpp',
  'onnxinfer/work_queue.cpp',
  'properties.cpp',
  'tensorconvert/convert_settings.cpp',
  'tensorconvert/selection.cpp',
  'tensorconvert/sound_converter.cpp',
  'tensorconvert/sound_plan.cpp',
  'tensorconvert/tensorconvert.cpp',
  'tensordecode/foreign_tensors.cpp',
  'tensordecode/frame_consumer.cpp',
  'tensordecode/picture_output.cpp',
  'tensordecode/stream_decoder.cpp',
  'tensordecode/tensordecode.cpp',
  'tensorevents/rules_source.cpp',
  'tensorevents/tensorevents.cpp',
  'tensorjson.cpp',
  'tensorredact.cpp',
  'tensortrack.cpp',
  'transform_element.cpp',
)
if have_overlay
  gst_elements_sources += files('tensoroverlay.cpp')
endif
gst_elements_deps = [drawing_dep, gst_base_dep, gst_protocol_dep, redaction_dep]
gst_elements_lib = static_library('onnxinfer-gst-elements', gst_elements_sources,
                                  dependencies: gst_elements_deps)
gst_elements_dep = declare_dependency(link_with: gst_elements_lib, dependencies: gst_elements_deps)
