// The dispatches that compute a partition, and the blocks of memory that they work in.
#pragma once

#include "accelerators/gpu/shaders.h"
#include "accelerators/gpu/target.h"
#include "accelerators/gpu/view.h"
#include "engine/graph/graph.h"
#include "engine/ops/unary.h"
#include "engine/runtime/weight_store.h"

#include <bit>
#include <functional>

namespace onnxinfer::gpu {

/// Between steps every value is float32 or float16, whole numbers too. Only inputs, constants and
/// outputs have other types.
struct Block {
    DataType element = DataType::Float32;
    /// Rows begin every `pitch` elements, and nobody minds what follows their `rowLength`.
    int64_t rows = 1;
    int64_t rowLength = 0;
    int64_t pitch = 0;
    /// Of a constant. Called only if a step reads it.
    std::function<Tensor()> contents;
    /// Of a layer's weights, which do not change with the input's shape: what `contents` depend on.
    std::optional<Packing> weights;

    size_t byteSize() const { return static_cast<size_t>(rows * pitch) * sizeOf(element); }
};

/// A shader's own specialisation constants, in order.
struct ShaderConstants {
    /// One that the shader reads with lengthOf().
    struct Length {
        int64_t value;
    };

    template <typename... Values>
    ShaderConstants &add(const Values &...values)
    {
        (addOne(values), ...);
        return *this;
    }

    std::vector<uint32_t> words;
    /// The places of the lengths among them.
    std::vector<size_t> lengths;

private:
    template <typename Number>
    void addOne(Number number)
    {
        words.push_back(static_cast<uint32_t>(number));
    }
    void addOne(Length length)
    {
        lengths.push_back(words.size());
        addOne(length.value);
    }
    void addOne(const ShaderConstants &more)
    {
        for (const size_t place : more.lengths)
            lengths.push_back(words.size() + place);
        words.insert(words.end(), more.words.begin(), more.words.end());
    }
    void addOne(float number) { words.push_back(std::bit_cast<uint32_t>(number)); }
    void addOne(const ops::Unary &function)
    {
        add(function.kind, function.alpha, function.beta, function.gamma);
    }
};

/// A way to carry out a step. Those of one step give the same results, but for the order of sums.
struct Method {
    std::span<const uint32_t> shader;
    ShaderConstants settings;
    /// 0 is one for each vector of the step's shape.
    int64_t invocations = 0;
    int groupSize = kUsualGroup;
    bool needsFullSubgroups = false;
    /// For reports, where that is not the kernel's.
    std::string_view name;
    /// Whether lengths and strides are push constants, so that steps of other shapes share its
    /// pipeline. That is a little slower to run.
    bool pushesLengths = false;
};

/// For a shader whose invocations do not work together. A large GPU can finish small workgroups
/// faster than it starts them.
void addWideGroups(std::vector<Method> &methods, const Target &target);

/// One dispatch. Shapes of fewer than kShaderAxes axes stand for the last ones.
struct Step {
    /// The positions that the invocations divide among themselves.
    Shape shape;
    /// By binding. The first is written.
    std::vector<std::optional<View>> operands;
    /// The likeliest to be fastest come first.
    std::vector<Method> methods;
    NodeId node = 0;

    /// Those of the operands, the written one first.
    std::vector<int> blocks() const;
};

/// The operations of map.comp and bytes.comp besides those of Binary::Kind.
enum class Mapping : uint8_t { Copy = 32, Select, ToBool, ToWhole, ToHalf, LookUp };

/// The vectors in a shape whose rows each end in one of their own.
int64_t vectorsIn(Shape shape);

class Schedule {
public:
    explicit Schedule(const Target &target) : target_(target) {}

    const Target &target() const { return target_; }
    const std::vector<Block> &blocks() const { return blocks_; }
    const std::vector<Step> &steps() const { return steps_; }

    /// Whether a shader can read it in whole vectors. Writing them must spare its neighbours too.
    bool isPacked(const View &view) const;
    bool isPackedForWriting(const View &view) const;

    /// A block whose rows are packed. Float16 becomes float32 if a step cannot write whole vectors.
    View allocate(const Shape &shape, DataType element = DataType::Float32);
    View allocateDense(const TensorType &type);
    View constant(const Tensor &value);
    /// A constant that depends on nothing but these constants of the graph.
    View weights(const TensorType &type, std::function<Tensor()> contents,
                 std::vector<Tensor> sources);

    bool isConstant(const View &view) const { return bool(blocks_[view.block].contents); }
    /// Makes a new block a constant: another's values in `part`, which begins it, and else zeros.
    void fill(const View &part, const View &constant);

    /// The steps that follow do this node's work.
    void begin(NodeId node) { node_ = node; }
    void add(Step step);
    /// For a shader that computes each vector from the corresponding ones. The sources broadcast.
    void addElementwise(const Method &method, const std::vector<View> &sources, const View &to);
    /// `operation` is a Mapping or a Binary::Kind.
    template <typename Operation>
    void map(Operation operation, const std::vector<View> &sources, const View &to,
             const ops::Unary &function = {})
    {
        addElementwise({shaders::kMap, ShaderConstants().add(function, operation)}, sources, to);
    }
    void copy(const View &from, const View &to) { map(Mapping::Copy, {from}, to); }

    /// Each of these copies only if it must. A constant is packed beforehand, on the host.
    View packed(const View &view, DataType element = DataType::Float32);
    View reshaped(const View &view, const Shape &shape);
    /// As the host lays out a tensor of this element type.
    View dense(const View &view, DataType element);

private:
    int addBlock(Block block);

    Target target_;
    std::vector<Block> blocks_;
    std::vector<Step> steps_;
    NodeId node_ = 0;
};

} // namespace onnxinfer::gpu
