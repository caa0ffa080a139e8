drawing_deps = [vision_dep, dependency('pangocairo', include_type: 'system')]
drawing_lib = static_library('onnxinfer-drawing', 'annotator.cpp', 'canvas.cpp', 'caption.cpp',
                             'stencil.cpp', 'tag_renderer.cpp', dependencies: drawing_deps)
drawing_dep = declare_dependency(link_with: drawing_lib, dependencies: drawing_deps)
