"""How the engine and the elements complain."""


class Error(RuntimeError):
    """A model, a source or a setting cannot be used. The message says why."""

    __module__ = "onnxinfer"


class InferenceWarning(RuntimeWarning):
    """Something that you should know while the work goes on, such as a fallback to the CPU."""

    __module__ = "onnxinfer"
