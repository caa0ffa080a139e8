gst_core_deps = [gst_dep, gst_video_dep, vision_dep]
gst_core_lib = static_library('onnxinfer-gst-core',
                              'element.cpp', 'properties.cpp', 'results_meta.cpp', 'video.cpp',
                              dependencies: gst_core_deps)
gst_core_dep = declare_dependency(link_with: gst_core_lib, dependencies: gst_core_deps)
