# These run programs that are not built with any sanitizer.
if get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

# The Python that sees the distribution's modules.
python = find_program('/usr/bin/python3', 'python3')
if not (have_gst_vulkan and have_introspection and have_server)
  test('installed-needs-every-feature', python, args: ['-c', 'exit(77)'], suite: 'installed')
  subdir_done()
endif

stand_in_camera = shared_module('gststandincamera', 'stand_in_camera.cpp', dependencies: gst_dep)

foreach name : ['tree', 'interface', 'examples', 'manual']
  test('installed-' + name, python, args: ['-B', files(name + '_test.py'), '--verbose'],
       env: {'ONNXINFER_BUILD': meson.project_build_root(),
             'ONNXINFER_PREFIX': get_option('prefix'),
             'ONNXINFER_STAND_IN_CAMERA': stand_in_camera.full_path(),
             'GST_PLUGIN_PATH': ''},
       depends: stand_in_camera, suite: 'installed', timeout: 400)
endforeach
