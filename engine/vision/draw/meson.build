# What needs no fonts is always built, for tensorredact.
canvas_lib = static_library('onnxinfer-canvas', 'canvas.cpp', 'stencil.cpp', 'tint.cpp',
                            dependencies: vision_dep)
canvas_dep = declare_dependency(link_with: canvas_lib, dependencies: vision_dep)

pango_dep = dependency('pangocairo', required: get_option('overlay'), include_type: 'system')
have_overlay = pango_dep.found()
summary('Overlay', have_overlay, bool_yn: true)

drawing_dep = declare_dependency(compile_args: '-DONNXINFER_OVERLAY=@0@'.format(have_overlay.to_int()))
if have_overlay
  drawing_deps = [canvas_dep, pango_dep]
  drawing_lib = static_library('onnxinfer-drawing', 'annotator.cpp', 'caption.cpp',
                               'object_painter.cpp', 'pixel_set.cpp', 'rule_painter.cpp',
                               'tag_font.cpp', 'tag_layout.cpp', 'tag_renderer.cpp', 'trails.cpp',
                               dependencies: drawing_deps)
  drawing_dep = declare_dependency(link_with: drawing_lib, dependencies: [drawing_dep, drawing_deps])
endif
