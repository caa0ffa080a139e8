#include "engine/base/interruption.h"

#include <utility>

namespace onnxinfer {
namespace {

thread_local const std::stop_token *stopInForce = nullptr;

} // namespace

Interruptible::Interruptible(const std::stop_token &stop)
    : outer_(std::exchange(stopInForce, &stop))
{
}

Interruptible::~Interruptible()
{
    stopInForce = outer_;
}

const std::stop_token &Interruptible::token()
{
    static const std::stop_token never;
    return stopInForce ? *stopInForce : never;
}

} // namespace onnxinfer
