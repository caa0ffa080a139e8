vulkan_manifests = [fs.copyfile('layers.json'), fs.copyfile('lavapipe.json'),
                    fs.copyfile('lavapipe.json', 'second-lavapipe.json')]

# Tests link to the library that Vulkan loads, for its controls.
vulkan_layers = shared_library(
  'test-layers', 'controls.cpp', 'fault_layer.cpp', 'layer.cpp', 'pose_layer.cpp',
  include_directories: project_include, dependencies: [dependency('dl'), threads_dep],
  link_depends: vulkan_manifests,
  # Its tables last as long as the process.
  link_args: '-Wl,-z,nodelete')
vulkan_test_dep = declare_dependency(
  link_whole: static_library('vulkan-test', 'support.cpp', dependencies: test_support_dep),
  link_with: vulkan_layers, dependencies: test_support_dep)

vulkan_test_env = {
  'ONNXINFER_TEST_GPU': 'own',
  'VK_DRIVER_FILES': meson.current_build_dir() / 'lavapipe.json',
  'VK_ADD_LAYER_PATH': meson.current_build_dir() / 'layers.json',
  'VK_INSTANCE_LAYERS': 'VK_LAYER_ONNXINFER_tests',
  'VK_LAYER_ENABLES': ':'.join('VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT',
                               'VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT'),
  # Mesa's layer would reorder the devices, and look for a display.
  'NODEVICE_SELECT': '1',
  # Compiling shaders is most of the time that these tests take.
  'MESA_SHADER_CACHE_DIR': meson.current_build_dir(),
}

layers_test = executable('layers-test', 'layers_test.cpp', dependencies: [gpu_dep, vulkan_test_dep])
test('vulkan-layers', layers_test, args: '--gtest_filter=-MustFail.*',
     env: vulkan_test_env, protocol: 'gtest', suite: 'gpu')
test('vulkan-message-fails', layers_test, args: '--gtest_filter=MustFail.*', should_fail: true,
     env: vulkan_test_env, suite: 'gpu')
