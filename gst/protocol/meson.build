gst_protocol_sources = files(
  'buffer_pool.cpp',
  'closing_event.cpp',
  'event_message.cpp',
  'frame_converter.cpp',
  'frame_copy.cpp',
  'lost_results.cpp',
  'model_event.cpp',
  'payload.cpp',
  'relay.cpp',
  'settings_query.cpp',
  'shared_value.cpp',
  'sound_tensors.cpp',
)
gst_protocol_deps = [audio_dep, gst_memory_dep, library_dep]
gst_protocol_lib = static_library('onnxinfer-gst-protocol', gst_protocol_sources,
                                  dependencies: gst_protocol_deps)
gst_protocol_dep = declare_dependency(link_with: gst_protocol_lib, dependencies: gst_protocol_deps)
