xnnpack_prefix = get_option('xnnpack_prefix')
if xnnpack_prefix == ''
  message('Looking for the pinned XNNPACK in the cache; the first build of it takes some minutes')
  xnnpack_target = meson.is_cross_build() ? [host_machine.cpu_family(), sys_root] : []
  xnnpack_prefix = run_command(meson.project_source_root() / 'scripts/build-xnnpack',
                               xnnpack_target, check: true).stdout().strip()
endif

# Only a static XNNPACK leaves its kernels and dependencies to us. We call cpuinfo ourselves.
xnnpack_dirs = [xnnpack_prefix / 'lib', xnnpack_prefix / get_option('libdir')]
xnnpack_libs = [cpp.find_library('XNNPACK', dirs: xnnpack_dirs)]
foreach name : ['microkernels-prod', 'cpuinfo', 'pthreadpool']
  xnnpack_libs += cpp.find_library(name, dirs: xnnpack_dirs, required: name == 'cpuinfo')
endforeach

# Those that are shared libraries are installed with us, out of the system's sight.
fs = import('fs')
foreach name : ['libXNNPACK.so', 'libcpuinfo.so', 'libcpuinfo.so.0', 'libpthreadpool.so',
                'libpthreadpool.so.0']
  file = xnnpack_prefix / 'lib' / name
  if xnnpack_prefix != '/usr' and fs.is_file(file) and not fs.is_symlink(file)
    install_data(file, install_dir: private_library_dir)
  endif
endforeach
xnnpack_dep = declare_dependency(
  include_directories: include_directories(xnnpack_prefix / 'include', is_system: true),
  dependencies: xnnpack_libs)

cpu_sources = files(
  'chain.cpp',
  'conv/dense.cpp',
  'conv/depthwise.cpp',
  'conv/panels.cpp',
  'conv/shared.cpp',
  'conv/xnnpack.cpp',
  'cpu.cpp',
  'integer/dense.cpp',
  'integer/depthwise.cpp',
  'integer/elementwise.cpp',
  'integer/filters.cpp',
  'integer/interleave.cpp',
  'integer/pool.cpp',
  'integer/winograd.cpp',
  'integer/xnnpack.cpp',
  'keeping/area.cpp',
  'keeping/gathered.cpp',
  'keeping/keeping.cpp',
  'kernel.cpp',
  'kernels/cast.cpp',
  'kernels/copy.cpp',
  'kernels/elementwise.cpp',
  'kernels/indexed.cpp',
  'kernels/layer_norm.cpp',
  'kernels/masks.cpp',
  'kernels/grid_sample.cpp',
  'kernels/matmul.cpp',
  'kernels/narrow_product.cpp',
  'kernels/pool.cpp',
  'kernels/recurrence.cpp',
  'kernels/reduce.cpp',
  'kernels/reference.cpp',
  'kernels/resize.cpp',
  'kernels/top_k.cpp',
  'program.cpp',
  'storage.cpp',
  'winograd/kernel.cpp',
  'xnn.cpp',
)

extensions_lib = static_library('onnxinfer-cpu-extensions', 'extensions.cpp',
                                dependencies: [engine_dep, xnnpack_dep])
cpu_simd_lib = static_library('onnxinfer-cpu-simd', 'conv/loops.cpp', 'conv/narrow.cpp',
                              'winograd/products.cpp', 'winograd/transforms.cpp', 'vector_math.cpp', 'conversions.cpp',
                              'transpose.cpp', 'winners.cpp',
                              cpp_args: kernel_args, link_with: extensions_lib,
                              dependencies: [engine_dep, highway_dep],
                              override_options: highway_options)
# These equal the reference to the bit, which a product fused into a sum would not.
cpu_bytes_lib = static_library('onnxinfer-cpu-bytes', 'integer/byte_math.cpp',
                               'integer/points.cpp', 'integer/products.cpp',
                               cpp_args: ['-ffp-contract=off', kernel_args],
                               dependencies: [engine_dep, highway_sse4_dep],
                               link_with: cpu_simd_lib,
                               override_options: highway_options)
cpu_lib = static_library('onnxinfer-cpu', cpu_sources, link_with: [cpu_simd_lib, cpu_bytes_lib],
                         dependencies: [engine_dep, highway_dep, xnnpack_dep])
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: engine_dep)
