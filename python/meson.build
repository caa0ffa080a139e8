python_option = get_option('python')
have_python = is_wheel or python_option.allowed()
if have_python
  # pip names its own Python. Tests take the one that sees the distribution's modules.
  package_python = import('python').find_installation(
    is_wheel or not fs.exists('/usr/bin/python3') ? '' : '/usr/bin/python3',
    pure: false, required: is_wheel or python_option.enabled())
  have_python = package_python.found()
endif
summary('Python package', have_python, bool_yn: true)
if not have_python
  subdir_done()
endif
assert(have_overlay, 'The Python package needs the feature overlay')

find_nanobind = [meson.project_source_root() / 'scripts/fetch-nanobind']
if is_wheel
  find_nanobind = [package_python, '-c', 'import nanobind; print(nanobind.__path__[0])']
endif
nanobind_dir = run_command(find_nanobind, check: true).stdout().strip()

# Its one source file is built as its manual says. Calls are few, so its size counts for more.
nanobind_dep = declare_dependency(
  compile_args: ['-isystem', nanobind_dir / 'include', '-DNB_DOMAIN=onnxinfer'],
  dependencies: package_python.dependency(include_type: 'system'))
nanobind_lib = static_library(
  'nanobind', nanobind_dir / 'src/nb_combined.cpp', dependencies: nanobind_dep,
  cpp_args: ['-isystem', nanobind_dir / 'ext/robin_map/include', '-fno-strict-aliasing',
             '-DNB_COMPACT_ASSERTIONS'],
  override_options: ['unity=off', 'warning_level=0', 'optimization=s'])

subdir('native')
subdir('onnxinfer')

# Whoever passes the wheel on must pass on the notices of what is linked into it.
if is_wheel
  notices_dir = package_python.get_install_dir() / 'onnxinfer/licences'
  foreach folder : [xnnpack_prefix / 'licences', protobuf_prefix / 'licences']
    if fs.is_dir(folder)
      install_subdir(folder, strip_directory: true, install_dir: notices_dir,
                     install_tag: 'python-runtime')
    endif
  endforeach
  nanobind_version = run_command(package_python, '-m', 'nanobind', '--version', check: true)
  notices = {'nanobind': '@0@-@1@.dist-info/licenses/LICENSE'.format(
    nanobind_dir, nanobind_version.stdout().strip())}
  foreach package : ['libonnx-dev', 'libopencv-core-dev', 'nlohmann-json3-dev']
    notices += {package: '/usr/share/doc' / package / 'copyright'}
  endforeach
  foreach name, file : notices
    if fs.is_file(file)
      install_data(file, rename: name, install_dir: notices_dir, install_tag: 'python-runtime')
    endif
  endforeach
endif
