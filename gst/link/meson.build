gst_link_lib = static_library('onnxinfer-gst-link',
                              'buffer_pool.cpp', 'frame_converter.cpp', 'frame_copy.cpp',
                              'model_event.cpp', 'payload.cpp', 'relay.cpp',
  'settings_query.cpp', 'shared_value.cpp', 'staging.cpp',
                              'tensor_caps.cpp',
                              dependencies: gst_core_dep)
gst_link_dep = declare_dependency(link_with: gst_link_lib, dependencies: gst_core_dep)
