gpu_convert_spirv = custom_target(input: 'convert.comp', output: 'convert.spv.inc',
                                  depfile: 'convert.d', command: glslc_command)
gpu_convert_deps = [gpu_dep, vision_dep]
gpu_convert_lib = static_library('onnxinfer-gpu-convert', 'converter.cpp', 'dma_buf.cpp',
                                 'frame.cpp', 'shader.cpp', gpu_convert_spirv,
                                 dependencies: gpu_convert_deps)
gpu_convert_dep = declare_dependency(link_with: gpu_convert_lib, dependencies: gpu_convert_deps)
