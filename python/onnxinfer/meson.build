# The module holds the elements and the library's metas itself, so it needs no installed file, and
# shares no name with one.
native_module = package_python.extension_module(
  '_native', native_sources,
  objects: public_library.extract_all_objects(recursive: false),
  link_with: nanobind_lib,
  dependencies: [nanobind_dep, gst_elements_dep, gst_tag_dep, providers_dep, unwinder_dep],
  link_args: ['-Wl,-z,nodelete', '-Wl,--gc-sections', '-Wl,--version-script=' + native_exports],
  link_depends: native_exports, override_options: 'optimization=s',
  install: is_wheel, subdir: 'onnxinfer', install_tag: 'python-runtime')

package_files = ['__init__.py', '_calls.py', '_errors.py', '_frame.py', '_keywords.py',
                 '_libraries.py', '_model.py', '_native.pyi', '_results.py', '_source.py',
                 '_stream.py', 'py.typed']
if is_wheel
  package_python.install_sources(package_files, subdir: 'onnxinfer')
endif

# With these copies, the package can be imported from the build directory.
package_targets = [native_module]
foreach name : package_files
  package_targets += fs.copyfile(name)
endforeach
if have_npu
  package_targets += custom_target(
    input: npu_worker, output: 'onnxinfer-npu-worker', command: ['cp', '@INPUT@', '@OUTPUT@'],
    build_by_default: true, install: is_wheel, install_tag: 'python-runtime',
    install_dir: package_python.get_install_dir() / 'onnxinfer')
endif
alias_target('python-package', package_targets)
