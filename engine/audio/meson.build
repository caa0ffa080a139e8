audio_sources = files(
  'cutter.cpp',
  'front_end.cpp',
  'mel.cpp',
  'onsets.cpp',
  'recipe.cpp',
  'silero.cpp',
)
audio_lib = static_library('onnxinfer-audio', audio_sources,
                           dependencies: [settings_dep, opencv_dep])
audio_dep = declare_dependency(link_with: audio_lib, dependencies: settings_dep)
