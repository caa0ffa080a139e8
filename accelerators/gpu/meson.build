gpu_option = get_option('gpu')
glslc = find_program('glslc', required: gpu_option)
have_gpu = (glslc.found() and cpp.has_header('vulkan/vulkan.h', required: gpu_option)
            and cpp.has_header('volk.h', required: gpu_option))
vma_include = []
if have_gpu and not cpp.has_header('vk_mem_alloc.h')
  vma = run_command(meson.project_source_root() / 'scripts/fetch-vma', check: gpu_option.enabled())
  have_gpu = vma.returncode() == 0
  if have_gpu
    vma_include = include_directories(vma.stdout().strip(), is_system: true)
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
foreach name : ['grid', 'integers', 'lines', 'map', 'product', 'resample', 'sliding']
  spirv += custom_target(input: 'shaders' / name + '.comp', output: name + '.spv.inc',
                         depfile: name + '.d', command: glslc_command)
endforeach

# Nothing links to Vulkan: volk loads it when a GPU is asked for.
vulkan_dep = declare_dependency(include_directories: vma_include,
                                compile_args: '-DVK_NO_PROTOTYPES',
                                dependencies: dependency('dl'))
vulkan_libraries = static_library('onnxinfer-vulkan-libraries', 'vulkan/libraries.cpp',
                                  dependencies: vulkan_dep,
                                  override_options: ['unity=off', 'warning_level=0'])

gpu_sources = files(
  'gpu.cpp',
  'instance.cpp',
  'kernel.cpp',
  'kernels/elementwise.cpp',
  'kernels/layers.cpp',
  'kernels/lines.cpp',
  'kernels/movement.cpp',
  'kernels/resampling.cpp',
  'kernels/tiling.cpp',
  'lowering.cpp',
  'program.cpp',
  'schedule.cpp',
  'shaders.cpp',
  'view.cpp',
  'vulkan/api.cpp',
  'vulkan/buffer.cpp',
  'vulkan/commands.cpp',
  'vulkan/context.cpp',
  'vulkan/drivers.cpp',
  'vulkan/pipelines.cpp',
)
gpu_lib = static_library('onnxinfer-gpu', gpu_sources, spirv, link_with: vulkan_libraries,
                         dependencies: [engine_dep, vulkan_dep])
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: [engine_dep, vulkan_dep])

subdir('convert')
