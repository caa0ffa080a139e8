loader_lib = static_library('onnxinfer-loader', 'configured_model.cpp', 'device_race.cpp',
                            'model_request.cpp', 'model_trial.cpp', 'picture_model.cpp',
                            'shared_model.cpp', 'trial_subject.cpp',
                            dependencies: [accelerators_dep, glib_dep, vision_dep])
loader_dep = declare_dependency(link_with: loader_lib, dependencies: [accelerators_dep, vision_dep])
