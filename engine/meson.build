subdir('base')
subdir('vision')

# Only the file reader sees protobuf.
onnx_proto_dep = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
  dependencies: [cpp.find_library('onnx_proto'), dependency('protobuf', include_type: 'system')])

engine_sources = files(
  'graph/graph.cpp',
  'onnx/foreign_files.cpp',
  'onnx/lowering.cpp',
  'onnx/model.cpp',
  'onnx/node_context.cpp',
  'onnx/operators/activations.cpp',
  'onnx/operators/arithmetic.cpp',
  'onnx/operators/constants.cpp',
  'onnx/operators/conv_transpose.cpp',
  'onnx/operators/experimental.cpp',
  'onnx/operators/gathering.cpp',
  'onnx/operators/matrix.cpp',
  'onnx/operators/normalisation.cpp',
  'onnx/operators/operators.cpp',
  'onnx/operators/quantisation.cpp',
  'onnx/operators/ranking.cpp',
  'onnx/operators/reductions.cpp',
  'onnx/operators/resize.cpp',
  'onnx/operators/scattering.cpp',
  'onnx/operators/shapes.cpp',
  'onnx/operators/slicing.cpp',
  'onnx/operators/windows.cpp',
  'onnx/reader.cpp',
  'onnx/tensor_proto.cpp',
  'onnx/topology.cpp',
  'ops/binary.cpp',
  'ops/builder.cpp',
  'ops/conv.cpp',
  'ops/cumulate.cpp',
  'ops/indexing.cpp',
  'ops/matmul.cpp',
  'ops/movement.cpp',
  'ops/pool.cpp',
  'ops/reduce.cpp',
  'ops/resize.cpp',
  'ops/selection.cpp',
  'ops/unary.cpp',
  'ops/window.cpp',
  'passes/activations.cpp',
  'passes/conv_fusion.cpp',
  'passes/layout.cpp',
  'passes/passes.cpp',
  'passes/rewriter.cpp',
  'passes/space_to_depth.cpp',
  'runtime/memory_plan.cpp',
  'runtime/partition.cpp',
  'runtime/plan.cpp',
  'runtime/runner.cpp',
  'runtime/session.cpp',
  'runtime/thread_pool.cpp',
)

engine_lib = static_library('onnxinfer-engine', engine_sources,
                            dependencies: [base_dep, highway_dep, onnx_proto_dep, threads_dep])
engine_dep = declare_dependency(link_with: engine_lib, dependencies: [base_dep, threads_dep])
