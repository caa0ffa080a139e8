// Cooperative matrices. A shader defines kMatrixRows, kMatrixColumns and kMatrixDepth to use them.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define SourceMatrix coopmat<float16_t, gl_ScopeSubgroup, kMatrixRows, kMatrixDepth, gl_MatrixUseA>
#define WeightMatrix                                                                               \
    coopmat<float16_t, gl_ScopeSubgroup, kMatrixDepth, kMatrixColumns, gl_MatrixUseB>
#define SumMatrix                                                                                  \
    coopmat<float, gl_ScopeSubgroup, kMatrixRows, kMatrixColumns, gl_MatrixUseAccumulator>
