gst_inference_deps = [gst_link_dep, loader_dep]
gst_inference_lib = static_library('onnxinfer-gst-inference',
                                   'convert_settings.cpp', 'frame_selector.cpp', 'inference.cpp',
                                   'onnxinfer.cpp',
  'picture_output.cpp', 'tensorconvert.cpp', 'tensordecode.cpp',
                                   'work_queue.cpp',
                                   dependencies: gst_inference_deps)
gst_inference_dep = declare_dependency(link_with: gst_inference_lib,
                                       dependencies: gst_inference_deps)
