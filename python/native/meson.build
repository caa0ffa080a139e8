native_sources = files(
  'bind_frame.cpp',
  'bind_model.cpp',
  'bind_pipeline.cpp',
  'conversions.cpp',
  'elements.cpp',
  'mailbox.cpp',
  'missing_plugins.cpp',
  'module.cpp',
  'outlet.cpp',
  'picture.cpp',
  'pipeline.cpp',
  'shared_stream.cpp',
  'source.cpp',
)
native_exports = meson.current_source_dir() / 'exports.map'
