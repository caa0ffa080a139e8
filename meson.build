project('gst-onnxinfer', 'c', 'cpp',
        version: '0.1.0',
        license: 'LGPL-2.1-or-later',
        meson_version: '>= 1.0',
        default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2',
                          'unity_size=64', 'pkgconfig.relocatable=true'])

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DONNXINFER_VERSION="@0@"'.format(meson.project_version()),
  # So that no binary names the checkout, and ccache serves any.
  '-fmacro-prefix-map=@0@/='.format(meson.project_build_root()),
  # A host program may bring its own XNNPACK or protobuf messages.
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  # So that the library keeps only what it uses of the engine.
  '-ffunction-sections',
  '-fdata-sections',
  # Designated initialisers leave out the fields whose defaults are right.
  '-Wno-missing-field-initializers',
  language: 'cpp')

# Every include names its path from here: "engine/graph/tensor.h".
project_include = include_directories('.')

sys_root = meson.get_external_property('sys_root', '/')

# Installed files find one another by relative paths, so that the tree can be moved.
plugin_dir = get_option('libdir') / 'gstreamer-1.0'
private_library_dir = get_option('libdir') / meson.project_name()
worker_dir = get_option('libexecdir') / meson.project_name()
data_dir = get_option('datadir') / meson.project_name()
relative = {}
foreach name, ends : {'libraries from commands': [get_option('libdir'), get_option('bindir')],
                      'worker from commands': [worker_dir, get_option('bindir')],
                      'worker from plugin': [worker_dir, plugin_dir],
                      'libraries from data': [get_option('libdir'), data_dir],
                      'commands from data': [get_option('bindir'), data_dir]}
  relative += {name: run_command('realpath', '--canonicalize-missing', '--no-symlinks',
                                 get_option('prefix') / ends[0],
                                 '--relative-to', get_option('prefix') / ends[1],
                                 check: true).stdout().strip()}
endforeach
libraries_from_commands = '$ORIGIN' / relative['libraries from commands']

fmt_dep = dependency('fmt', version: '>= 9', include_type: 'system')
# Kernels are compiled once for each target, so keep only AVX2, AVX-512, NEON and the baseline.
# The bits below HWY_AVX3 are its variants, whose names differ between versions.
highway_disabled = ['(HWY_AVX3-1)', 'HWY_SSSE3',
                    'HWY_SVE', 'HWY_SVE2', 'HWY_SVE_256', 'HWY_SVE2_128', 'HWY_RVV']
highway_lib = dependency('libhwy', version: '>= 1.0.3', include_type: 'system')
highway_dep = declare_dependency(
  dependencies: highway_lib,
  compile_args: '-DHWY_DISABLED_TARGETS=(@0@|HWY_SSE4)'.format('|'.join(highway_disabled)))
# For loops on bytes, which the baseline would run one lane at a time.
highway_sse4_dep = declare_dependency(
  dependencies: highway_lib,
  compile_args: '-DHWY_DISABLED_TARGETS=(@0@)'.format('|'.join(highway_disabled)))
# A file that includes itself once for each target cannot share a translation unit.
highway_options = ['unity=off']
# ASan checks each access that kernels make. UBSan's checks of the same pointers, and the fuzzer's
# counters, which all threads write, would make their loops several times slower still.
kernel_args = get_option('b_sanitize') != 'address,undefined' ? [] : cpp.get_supported_arguments(
  '-fno-sanitize=alignment,null,object-size,pointer-overflow',
  '-fno-sanitize-coverage=inline-8bit-counters,pc-table')
glib_dep = dependency('glib-2.0', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
protobuf_dep = dependency('protobuf', include_type: 'system')
threads_dep = dependency('threads')

# Other Python modules bring their own protobuf, ONNX and OpenCV, so a wheel shares none of these.
is_wheel = get_option('wheel')
if is_wheel
  protobuf_prefix = run_command('scripts/build-protobuf', check: true).stdout().strip()
  protobuf_dep = declare_dependency(
    dependencies: [protobuf_dep.partial_dependency(compile_args: true, includes: true),
                   cpp.find_library('protobuf', dirs: protobuf_prefix / 'lib', static: true)])
endif

subdir('engine')
subdir('accelerators')
subdir('gst')
subdir('python')
if is_wheel
  subdir_done()
endif
subdir('tools')
subdir('pipelines')
subdir('scripts')
subdir('benchmarks')
subdir('tests')
