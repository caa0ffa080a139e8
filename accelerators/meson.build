subdir('cpu')
subdir('gpu')

accelerators_lib = static_library('onnxinfer-accelerators', 'devices.cpp',
                                  dependencies: [cpu_dep, gpu_dep])
accelerators_dep = declare_dependency(link_with: accelerators_lib, dependencies: [cpu_dep, gpu_dep])
