subdir('cpu')
subdir('gpu')
subdir('npu')

accelerators_dep = declare_dependency(dependencies: [cpu_dep, gpu_dep, npu_dep])
providers_lib = static_library('onnxinfer-providers', 'providers.cpp',
                               dependencies: [accelerators_dep, stream_dep])
providers_dep = declare_dependency(link_with: providers_lib,
                                   dependencies: [accelerators_dep, stream_dep])
