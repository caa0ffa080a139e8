"""Model.run(), against NumPy."""

import signal
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxinfer
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper

from support import PackageTest, node, save_model, tensor

WEIGHTS = np.random.default_rng(1).normal(size=(3, 4)).astype(np.float32)


class Runs(PackageTest):
    def load(self, nodes, inputs, outputs, constants=None, **settings):
        file = save_model(self.folder / f"{self.id()}.onnx", nodes, inputs, outputs,
                          **constants or {})
        return onnxinfer.Model(file, **settings)

    def layer(self, **settings):
        return self.load([node("MatMul", "x weights", "product"), node("Add", "product bias", "y")],
                         [tensor("x", ["n", 3]), tensor("bias", [4])], [tensor("y", ["n", 4])],
                         {"weights": WEIGHTS}, **settings)

    def identity(self, element, shape):
        file = save_model(self.folder / f"identity-{element}-{len(shape)}.onnx",
                          [node("Identity", "x", "y")], [tensor("x", shape, element)],
                          [tensor("y", shape, element)])
        return onnxinfer.Model(file)

    def test_it_describes_itself(self):
        model = self.layer()
        self.assertEqual(model.inputs[0], onnxinfer.TensorInfo("x", np.float32, (None, 3)))
        self.assertIn("(x: float32[?,3], bias: float32[4]) -> (y: float32[?,4])", repr(model))
        self.assertEqual(model.device, "cpu")

    def test_any_array_gives_the_right_answer(self):
        model = self.layer()
        grid = np.arange(36, dtype=np.float32).reshape(6, 6)
        misaligned = np.frombuffer(b"-" + grid.tobytes(), np.float32, 6, offset=1).reshape(2, 3)
        for x in (grid[:2, :3].copy(), grid[::-2, ::2], grid[:3].T, grid[:, :3].astype(">f8"),
                  np.broadcast_to(grid[1, :3], (5, 3)), misaligned, [[1, 2, 3]], grid[:0, :3]):
            with self.subTest(x):
                y = model.run({"bias": [1, 2, 3, 4], "x": x})["y"]
                self.assertEqual(y.dtype, np.float32)
                assert_allclose(y, x @ WEIGHTS + [1, 2, 3, 4], atol=1e-4)

    def test_each_type_comes_back(self):
        for element, dtype in [(TensorProto.FLOAT16, np.float16), (TensorProto.DOUBLE, np.float64),
                               (TensorProto.INT8, np.int8), (TensorProto.UINT64, np.uint64),
                               (TensorProto.BOOL, np.bool_)]:
            for x in (np.array([0, 1, 100]).astype(dtype), dtype(1)):
                with self.subTest(x):
                    y = self.identity(element, x.shape).run({"x": x})["y"]
                    self.assertEqual((y.dtype, y.shape, y.tolist()), (dtype, x.shape, x.tolist()))

    def test_outputs_share_nothing(self):
        model, x = self.identity(TensorProto.FLOAT, [2]), np.float32([1, 2])
        first = model.run({"x": x})["y"]
        x += 10
        second = model.run({"x": x})["y"]
        del model
        second += 10
        assert_array_equal([first, x, second], [[1, 2], [11, 12], [21, 22]])

    def test_wrong_inputs_are_explained(self):
        layer, small = self.layer(), self.identity(TensorProto.INT8, [1])
        x, bias = np.ones((1, 3)), np.ones(4)
        for model, inputs, message in [
                (layer, {"x": x, "bais": bias}, "no input 'bais'; did you mean 'bias'"),
                (layer, {"x": x}, r"needs bias: float32\[4\]"),
                (layer, {"x": x.T, "bias": bias}, r"\[3,1\]"),
                (layer, {"x": [["a", "b", "c"]], "bias": bias}, "takes float32"),
                (small, {"x": [300]}, "takes int8"),
                (small, {"x": [0.5]}, "takes int8")]:
            with self.subTest(message), self.assertRaisesRegex(onnxinfer.Error, message):
                model.run(inputs)
        assert_allclose(layer.run({"x": x, "bias": bias})["y"], x @ WEIGHTS + bias, atol=1e-5)

    def test_wrong_files_and_keywords_are_explained(self):
        with self.assertRaisesRegex(onnxinfer.Error, "square.mp4"):
            onnxinfer.Model(self.video)
        with self.assertRaisesRegex(TypeError, "did you mean 'threads'"):
            onnxinfer.Model(self.model, thread=1)
        with self.assertRaisesRegex(TypeError, r"for stream\(\)"):
            onnxinfer.Model(self.model, threshold=0.5)

    def test_threads_share_a_model(self):
        model = self.layer()
        xs = [np.full((1 + i % 3, 3), i, np.float32) for i in range(100)]
        with ThreadPoolExecutor(4) as pool:
            for x, y in zip(xs, pool.map(lambda x: model.run({"x": x, "bias": np.zeros(4)}), xs)):
                assert_allclose(y["y"], x @ WEIGHTS, atol=1e-3)

    def test_feedback_lasts_until_a_reset(self):
        model = self.load([node("Add", "x before", "after")],
                          [tensor("x", [1]), tensor("before", [1])], [tensor("after", [1])],
                          feedback="after:before")
        totals = [model.run({"x": [2]})["after"][0] for _ in range(3)]
        model.reset()
        self.assertEqual([*totals, model.run({"x": [2]})["after"][0]], [2, 4, 6, 2])

    def test_the_npus_worker_is_found(self):
        with self.assertWarnsRegex(onnxinfer.InferenceWarning, "no-runtime.so") as caught:
            model = self.layer(provider="ort-cpu", runtime_library=self.folder / "no-runtime.so")
            model.run({"x": np.ones((1, 3)), "bias": np.ones(4)})
        self.assertEqual((caught.filename, model.device), (__file__, "cpu"))

    def test_ctrl_c_ends_a_run_that_would_take_hours(self):
        square = [1024, 1024]
        body = helper.make_graph(
            [node("Identity", "going", "goes_on"), node("MatMul", "last last", "next")], "body",
            [tensor("trip", [], TensorProto.INT64), tensor("going", [], TensorProto.BOOL),
             tensor("last", square)],
            [tensor("goes_on", [], TensorProto.BOOL), tensor("next", square)])
        model = self.load([node("Loop", "trips always x", "y", body=body)],
                          [tensor("trips", [], TensorProto.INT64), tensor("x", square)],
                          [tensor("y", square)], {"always": True}, max_loop_trips=10**7)
        self.addCleanup(signal.signal, signal.SIGALRM,
                        signal.signal(signal.SIGALRM, signal.default_int_handler))
        with self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            model.run({"trips": 10**7, "x": np.eye(1024)})
        # This would wait for the first to end.
        assert_array_equal(model.run({"trips": 1, "x": 2 * np.eye(1024)})["y"], 4 * np.eye(1024))


if __name__ == "__main__":
    unittest.main()
