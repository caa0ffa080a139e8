# Frame -> tensor.
test('converter',
     executable('converter-test', 'converter_test.cpp', 'geometry_test.cpp',
                dependencies: [vision_dep, highway_dep, test_support_dep]),
     protocol: 'gtest', suite: 'vision')

# Tensors -> results.
