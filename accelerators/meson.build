subdir('cpu')
subdir('gpu')
subdir('npu')

accelerators_lib = static_library('onnxinfer-accelerators', 'devices.cpp',
                                  dependencies: [cpu_dep, gpu_dep, npu_dep])
accelerators_dep = declare_dependency(link_with: accelerators_lib,
                                      dependencies: [cpu_dep, gpu_dep, npu_dep])
