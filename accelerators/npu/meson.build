worker_dir = get_option('libexecdir') / 'gst-onnxinfer'
npu_args = []
foreach name, folder : {'PLUGIN': get_option('libdir') / 'gstreamer-1.0',
                        'COMMAND': get_option('bindir')}
  path = run_command('realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to',
                     get_option('prefix') / folder, get_option('prefix') / worker_dir, check: true)
  npu_args += '-DONNXINFER_WORKER_FROM_@0@="@1@"'.format(name, path.stdout().strip())
endforeach

npu_shared_lib = static_library('onnxinfer-npu-shared', 'profile.cpp', 'protocol.cpp',
                                dependencies: [base_dep, json_dep])

# Only this loads a vendor's code, and only at run time.
npu_worker = executable(
  'onnxinfer-npu-worker', 'worker/library.cpp', 'worker/log.cpp', 'worker/main.cpp',
  'worker/provider.cpp', 'worker/service.cpp',
  link_with: npu_shared_lib,
  dependencies: [base_dep, json_dep, threads_dep, dependency('dl')],
  install: true, install_dir: worker_dir)

npu_sources = files(
  'npu.cpp',
  'onnx/emitter.cpp',
  'onnx/fitting.cpp',
  'onnx/operators.cpp',
  'onnx/translation.cpp',
  'onnx/values.cpp',
  'process.cpp',
  'remote_run.cpp',
  'session.cpp',
  'settings.cpp',
  'shared_memory.cpp',
  'worker.cpp',
)
npu_lib = static_library('onnxinfer-npu', npu_sources, cpp_args: npu_args,
                         link_with: npu_shared_lib,
                         dependencies: [engine_dep, glib_dep, json_dep, dependency('dl')])
npu_dep = declare_dependency(link_with: npu_lib, dependencies: engine_dep)
