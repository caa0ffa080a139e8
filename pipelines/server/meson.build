# It finds the elements by name, as any application would, and reads their results through the library.
server_deps += [settings_dep, gst_dep, json_dep, threads_dep,
                dependency('gstreamer-rtsp-1.0', include_type: 'system')]
server_lib = static_library(
  'onnxinfer-server',
  'camera/analysis.cpp',
  'camera/camera.cpp',
  'camera/capture.cpp',
  'camera/frame_repeater.cpp',
  'camera/key_frame_filter.cpp',
  'camera/parameter_sets.cpp',
  'camera/stages.cpp',
  'camera/trial.cpp',
  'config/address.cpp',
  'config/config.cpp',
  'config/element_settings.cpp',
  'config/group_reader.cpp',
  'config/invocation.cpp',
  'config/shard.cpp',
  'fleet.cpp',
  'open_files.cpp',
  'output/metrics.cpp',
  'output/mqtt_publisher.cpp',
  'output/result_outputs.cpp',
  'output/route.cpp',
  'output/status_server.cpp',
  'output/video_feed.cpp',
  'output/video_mounts.cpp',
  'output/video_server.cpp',
  'output/viewer_gate.cpp',
  'server.cpp',
  'support/frames.cpp',
  'support/heap.cpp',
  'support/line_writer.cpp',
  'support/log.cpp',
  'support/loss_report.cpp',
  'support/names.cpp',
  'support/outbox.cpp',
  'support/pipeline.cpp',
  'support/secrets.cpp',
  dependencies: [server_deps, library_dep])
server_dep = declare_dependency(link_with: server_lib, dependencies: [server_deps, library_dep])

server_command = executable('onnxinfer-server', 'main.cpp',
                            dependencies: [server_dep, dependency('CLI11', include_type: 'system')],
                            link_args: '-Wl,--gc-sections',
                            install: true, install_rpath: libraries_from_commands)
install_data('deploy/onnxinfer-server.service', 'deploy/server.conf', 'deploy/statefulset.yaml',
             install_dir: data_dir / 'server')

test_camera = executable('test-camera', 'test_camera.cpp', dependencies: server_deps)
