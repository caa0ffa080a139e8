redaction_lib = static_library('onnxinfer-redaction', 'coverage.cpp', 'glance.cpp',
                               'hidden_text.cpp', 'labels.cpp', 'painter.cpp', 'plane.cpp',
                               'planner.cpp', 'second_field.cpp', 'sightings.cpp', 'traces.cpp',
                               dependencies: [canvas_dep, glib_dep, opencv_dep])
redaction_dep = declare_dependency(link_with: redaction_lib, dependencies: canvas_dep)
