// A core operator, with its attributes.
#pragma once

#include "engine/base/tensor.h"

#include <typeinfo>

namespace onnxinfer {

using TypeList = std::span<const TensorType>;
using TensorList = std::span<const Tensor>;

/// A plain struct of attributes with a name, a shape rule and a reference kernel. It has one
/// result. One that does far more than read and write each element once also has work().
template <typename T>
concept Operator = requires(const T op, TypeList types, TensorList inputs, const Tensor &output) {
    { op.name() } -> std::convertible_to<std::string_view>;
    // Throws if the inputs do not fit; evaluate() may rely on all that it checked.
    { op.infer(types) } -> std::same_as<TensorType>;
    op.evaluate(inputs, output);
};

/// Any Operator. Immutable, and cheap to copy.
class Op {
public:
    template <typename T>
        requires(!std::is_same_v<T, Op>) && Operator<T>
    Op(T op) : holder_(std::make_shared<Holder<T>>(std::move(op)))
    {
    }

    std::string_view name() const { return holder_->name(); }
    TensorType infer(TypeList inputs) const { return holder_->infer(inputs); }
    /// The reference kernel, which defines the operator. The output does not overlap an input.
    void evaluate(TensorList inputs, const Tensor &output) const
    {
        if (output.count() > 0)
            holder_->evaluate(inputs, output);
    }

    /// About how many steps of arithmetic it takes.
    double work(TypeList inputs, const TensorType &output) const
    {
        return holder_->work(inputs, output);
    }

    /// Null if this is another operator.
    template <typename T>
    const T *as() const
    {
        const Interface &holder = *holder_;
        return typeid(holder) == typeid(Holder<T>) ? &static_cast<const Holder<T> &>(holder).op
                                                   : nullptr;
    }

private:
    struct Interface {
        virtual ~Interface() = default;
        virtual std::string_view name() const = 0;
        virtual TensorType infer(TypeList inputs) const = 0;
        virtual void evaluate(TensorList inputs, const Tensor &output) const = 0;
        virtual double work(TypeList inputs, const TensorType &output) const = 0;
    };

    template <typename T>
    struct Holder final : Interface {
        explicit Holder(T value) : op(std::move(value)) {}
        std::string_view name() const override { return op.name(); }
        TensorType infer(TypeList inputs) const override { return op.infer(inputs); }
        void evaluate(TensorList inputs, const Tensor &output) const override
        {
            op.evaluate(inputs, output);
        }
        double work(TypeList inputs, const TensorType &output) const override
        {
            if constexpr (requires { op.work(inputs, output); })
                return op.work(inputs, output);
            else
                return double(std::max(output.count(), inputs.empty() ? 0 : inputs[0].count()));
        }

        T op;
    };

    std::shared_ptr<const Interface> holder_;
};

} // namespace onnxinfer
