stream_sources = files(
  'batch.cpp',
  'device_choice.cpp',
  'feedback.cpp',
  'lane_scheduler.cpp',
  'model.cpp',
  'model_request.cpp',
  'model_trial.cpp',
  'picture_model.cpp',
  'precision_choice.cpp',
  'precision_trial.cpp',
  'provider.cpp',
  'reuse/care.cpp',
  'reuse/reuse.cpp',
  'reuse/view.cpp',
  'run_times.cpp',
  'stream.cpp',
  'trial_subject.cpp',
  'turns.cpp',
)
stream_lib = static_library('onnxinfer-stream', stream_sources,
                            dependencies: [audio_dep, engine_dep, glib_dep, vision_dep])
stream_dep = declare_dependency(link_with: stream_lib,
                                dependencies: [audio_dep, engine_dep, vision_dep])
