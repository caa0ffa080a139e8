server_test = executable(
  'server-test',
  'main.cpp', 'mocks.cpp', 'peers.cpp', 'process.cpp', 'site.cpp', 'walkway.cpp',
  'api_test.cpp', 'broker_test.cpp', 'clients_test.cpp', 'clips_test.cpp', 'command_test.cpp',
  'config_test.cpp', 'events_test.cpp', 'faults_test.cpp', 'key_frames_test.cpp', 'loss_test.cpp',
  'mqtt_events_test.cpp', 'mqtt_state_test.cpp', 'pictures_test.cpp', 'reload_test.cpp',
  'results_test.cpp', 'safety_test.cpp', 'sound_test.cpp', 'store_test.cpp', 'tls_test.cpp',
  'video_test.cpp', 'webhook_test.cpp',
  dependencies: [server_dep, test_support_dep])

test('server', server_test,
     env: element_test_env + posed_decoders_env + {
       'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
       'ONNXINFER_OLD_STORES': meson.current_source_dir(),
       'ONNXINFER_PLUGIN': gst_plugin.full_path(),
       'ONNXINFER_SERVER': server_command.full_path(),
       'ONNXINFER_TEST_CAMERA': test_camera.full_path(),
       'ONNXINFER_DEPLOY': meson.project_source_root() / 'pipelines' / 'server' / 'deploy',
     },
     depends: [gst_plugin, posed_decoders, server_command, test_camera],
     protocol: 'gtest', suite: 'server', timeout: 900)

test('deploy', find_program('/usr/bin/python3', 'python3'), args: ['-B', files('deploy_test.py')],
     env: {'ONNXINFER_SERVER': server_command.full_path()}, depends: server_command, suite: 'server')

# The browser takes most of its time, and the API's tests give the sanitizers the same code.
if get_option('b_sanitize') == 'none'
  test('page', find_program('/usr/bin/python3', 'python3'),
       args: ['-B', files('page_test.py'), '--verbose'],
       env: {'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
             'GST_REGISTRY': meson.current_build_dir() / 'page-registry.bin',
             'ONNXINFER_SERVER': server_command.full_path()},
       depends: [gst_plugin, server_command], suite: 'server', timeout: 300)
endif
