settings_lib = static_library('onnxinfer-settings', 'settings.cpp', 'statement.cpp',
                              dependencies: [base_dep, glib_dep])
settings_dep = declare_dependency(link_with: settings_lib, dependencies: base_dep)
