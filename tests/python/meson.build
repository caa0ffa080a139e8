python_test_env = element_test_env + {
  'PYTHONPATH': meson.project_build_root() / 'python',
  'ONNXINFER_PLUGIN': gst_plugin.full_path(),
  'ONNXINFER_TEST_CAMERA': have_server ? test_camera.full_path() : '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  # No driver, so no test sees the machine's GPU.
  'VK_DRIVER_FILES': meson.current_build_dir() / 'no-driver.json',
  'OPENBLAS_NUM_THREADS': '1',
}

foreach name : ['frame', 'host', 'model', 'stream']
  test('python-' + name, package_python, args: ['-B', files(name + '_test.py'), '--verbose'],
       env: python_test_env,
       depends: [package_targets, gst_plugin, have_server ? test_camera : []],
       suite: 'python', timeout: 200)
endforeach
