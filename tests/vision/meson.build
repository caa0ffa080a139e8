# Frame -> tensor.

# Tensors -> results.
