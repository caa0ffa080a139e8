test_support_lib = static_library('test-support', 'disguise.cpp', 'files.cpp', 'model_builder.cpp',
                                  dependencies: [base_dep, gtest_dep, onnx_proto_dep])
test_support_dep = declare_dependency(
  link_whole: static_library('test-isolation', 'isolation.cpp', dependencies: base_dep),
  link_with: test_support_lib, dependencies: [base_dep, gtest_dep, gmock_dep])
