have_npu = get_option('npu').allowed()
summary('NPU', have_npu, bool_yn: true)

npu_shared_lib = static_library('onnxinfer-npu-shared', 'profile.cpp', 'protocol.cpp',
                                dependencies: [base_dep, json_dep])

if not have_npu
  npu_lib = static_library('onnxinfer-npu', 'npu_absent.cpp', 'shared_memory.cpp',
                           link_with: npu_shared_lib, dependencies: engine_dep)
  npu_dep = declare_dependency(link_with: npu_lib, dependencies: engine_dep)
  subdir_done()
endif

# Only this loads a vendor's code, and only at run time.
npu_worker = executable(
  'onnxinfer-npu-worker', 'worker/library.cpp', 'worker/log.cpp', 'worker/main.cpp',
  'worker/provider.cpp', 'worker/service.cpp',
  link_with: npu_shared_lib,
  dependencies: [base_dep, json_dep, threads_dep, dependency('dl')],
  install: true, install_dir: worker_dir)

npu_sources = files(
  'compiler_folder.cpp',
  'npu.cpp',
  'onnx/axes.cpp',
  'onnx/emitter.cpp',
  'onnx/fitting.cpp',
  'onnx/floats.cpp',
  'onnx/grids.cpp',
  'onnx/layers.cpp',
  'onnx/operators.cpp',
  'onnx/pairs.cpp',
  'onnx/translation.cpp',
  'onnx/values.cpp',
  'process.cpp',
  'remote_run.cpp',
  'session.cpp',
  'settings.cpp',
  'shared_memory.cpp',
  'worker.cpp',
)
npu_args = ['-DONNXINFER_WORKER_FROM_PLUGIN="@0@"'.format(relative['worker from plugin']),
            '-DONNXINFER_WORKER_FROM_COMMAND="@0@"'.format(relative['worker from commands'])]
npu_lib = static_library('onnxinfer-npu', npu_sources, cpp_args: npu_args,
                         link_with: npu_shared_lib,
                         dependencies: [engine_dep, settings_dep, glib_dep, json_dep,
                                        dependency('dl')])
npu_dep = declare_dependency(link_with: npu_lib, dependencies: engine_dep)
