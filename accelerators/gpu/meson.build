gpu_option = get_option('gpu')
# These versions brought cooperative matrices.
glslc = find_program('glslc', version: '>= 2023.6', required: false)
have_gpu = (gpu_option.allowed() and glslc.found() and cpp.has_header('volk.h')
            and cpp.has_header('vk_mem_alloc.h')
            and cpp.has_header_symbol('vulkan/vulkan.h', 'VK_KHR_cooperative_matrix'))
vulkan_include = []
if gpu_option.allowed() and not have_gpu
  fetched = run_command(meson.project_source_root() / 'scripts/fetch-vulkan-tools',
                        check: gpu_option.enabled())
  have_gpu = fetched.returncode() == 0
  if have_gpu
    glslc = find_program(fetched.stdout().strip() / 'glslc')
    vulkan_include = include_directories(fetched.stdout().strip() / 'include', is_system: true)
  endif
endif
summary('GPU', have_gpu, bool_yn: true)

if not have_gpu
  gpu_lib = static_library('onnxinfer-gpu', 'gpu_absent.cpp', dependencies: engine_dep)
  gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: engine_dep)
  subdir_done()
endif

# Not optimised: that would inline every branch that specialisation is about to remove.
glslc_command = [glslc, '--target-env=vulkan1.1', '-Werror', '-mfmt=num',
                 '-I', meson.current_source_dir() / 'shaders', '-MD', '-MF', '@DEPFILE@',
                 '@INPUT@', '-o', '@OUTPUT@']
spirv = []
foreach name : ['attention', 'bytes', 'fragments', 'grid', 'integers', 'lines', 'map', 'matrices',
                'product', 'resample', 'rounding', 'sliding', 'staged']
  spirv += custom_target(input: 'shaders' / name + '.comp', output: name + '.spv.inc',
                         depfile: name + '.d', command: glslc_command)
endforeach
spirv += custom_target(input: 'shaders/product.comp', output: 'half_product.spv.inc',
                       depfile: 'half_product.d', command: glslc_command + '-DHALF_ARITHMETIC')

# Nothing links to Vulkan: volk loads it when a GPU is asked for.
vulkan_dep = declare_dependency(include_directories: vulkan_include,
                                compile_args: '-DVK_NO_PROTOTYPES',
                                dependencies: dependency('dl'))
vulkan_libraries = static_library('onnxinfer-vulkan-libraries', 'vulkan/libraries.cpp',
                                  dependencies: vulkan_dep,
                                  override_options: ['unity=off', 'warning_level=0'])

gpu_sources = files(
  'arrangement.cpp',
  'convert/converter.cpp',
  'convert/dma_buf.cpp',
  'convert/frame.cpp',
  'convert/shader.cpp',
  'dispatch.cpp',
  'domain.cpp',
  'fragments.cpp',
  'gpu.cpp',
  'instance.cpp',
  'kernel.cpp',
  'kernels/attention.cpp',
  'kernels/bytes.cpp',
  'kernels/elementwise.cpp',
  'kernels/layers.cpp',
  'kernels/lines.cpp',
  'kernels/movement.cpp',
  'kernels/product.cpp',
  'kernels/resampling.cpp',
  'lowering.cpp',
  'program.cpp',
  'rounding.cpp',
  'schedule.cpp',
  'shaders.cpp',
  'tuning.cpp',
  'view.cpp',
  'vulkan/api.cpp',
  'vulkan/buffer.cpp',
  'vulkan/commands.cpp',
  'vulkan/context.cpp',
  'vulkan/drivers.cpp',
  'vulkan/matrix_unit.cpp',
  'vulkan/pipelines.cpp',
  'vulkan/stopwatch.cpp',
)
spirv += custom_target(input: 'convert/convert.comp', output: 'convert.spv.inc',
                       depfile: 'convert.d', command: glslc_command)
gpu_lib = static_library('onnxinfer-gpu', gpu_sources, spirv, link_with: vulkan_libraries,
                         dependencies: [engine_dep, vision_dep, vulkan_dep])
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: [engine_dep, vision_dep, vulkan_dep])
