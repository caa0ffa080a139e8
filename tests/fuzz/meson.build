if not get_option('fuzzer')
  subdir_done()
endif

model_fuzzer = executable('model-fuzzer', 'model_fuzzer.cpp', 'model_mutator.cpp',
                          link_args: '-fsanitize=fuzzer',
                          dependencies: [accelerators_dep, onnx_proto_dep])
