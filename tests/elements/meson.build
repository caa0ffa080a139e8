element_test_env = {
  # GLib has no frame pointers, and tests/lsan.supp needs to see past it.
  'ASAN_OPTIONS': 'fast_unwind_on_malloc=0:malloc_context_size=8',
  # No other build of the plugin may stand in for this one.
  'GST_PLUGIN_PATH': '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
}

subdir('inference')
subdir('boards')
if have_gpu
  subdir('gpu')
endif
subdir('metadata')
subdir('output')
