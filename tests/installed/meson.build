# These use a whole installation, with programs that are not built with any sanitizer.
if not (have_gst_vulkan and have_introspection and have_server)
  subdir_done()
endif

stand_in_camera = shared_module('gststandincamera', 'stand_in_camera.cpp', dependencies: gst_dep)

# The Python that sees the distribution's modules.
python = find_program('/usr/bin/python3', 'python3')
foreach name : ['tree', 'interface', 'examples', 'manual']
  test('installed-' + name, python, args: ['-B', files(name + '_test.py'), '--verbose'],
       env: {'ONNXINFER_BUILD': meson.project_build_root(),
             'ONNXINFER_PREFIX': get_option('prefix'),
             'ONNXINFER_STAND_IN_CAMERA': stand_in_camera.full_path(),
             'GST_PLUGIN_PATH': ''},
       depends: stand_in_camera, suite: 'installed', timeout: 400)
endforeach
