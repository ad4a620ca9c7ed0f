"""The inference runtimes, on one thread. Inputs are wrapped and outputs placed beforehand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.contender import Array, Bind, Contender, Job, Precision

MNN_LOW_MEMORY = 2


def _logits(output: Any) -> dict[str, Array]:
    return {"logits": np.array(output).ravel()}


def onnx_runtime(folder: Path, model: str = "model", optimisation: str = "all") -> Bind:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{optimisation.upper()}")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(folder / f"{model}.onnx", options, providers=["CPUExecutionProvider"])

    def bind(*inputs: Array) -> Job:
        binding = session.io_binding()
        for port, values in zip(session.get_inputs(), inputs, strict=True):
            binding.bind_cpu_input(port.name, values)
        output = onnxruntime.OrtValue.ortvalue_from_shape_and_type(session.get_outputs()[0].shape, np.float32)
        binding.bind_ortvalue_output("logits", output)
        return Job(partial(session.run_with_iobinding, binding), lambda _: _logits(output.numpy()))

    return bind


def openvino(folder: Path, model: str = "model.onnx", arithmetic: str = "f32") -> Bind:
    import openvino as ov

    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    # The default is bf16 or f16 wherever the CPU has it.
    if arithmetic != "default":
        settings["INFERENCE_PRECISION_HINT"] = arithmetic
    request = ov.Core().compile_model(folder / model, "CPU", settings).create_infer_request()
    # The base class's method skips the Python layer that sorts out what kind of inputs it was given.
    infer = super(ov.InferRequest, request).infer

    def bind(*inputs: Array) -> Job:
        tensors = {index: ov.Tensor(values) for index, values in enumerate(inputs)}
        return Job(partial(infer, tensors, True, False), lambda _: _logits(request.get_output_tensor().data))

    return bind


def ncnn(folder: Path, model: str = "model", storage: str = "fp32", winograd_and_gemm: bool = True) -> Bind:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = storage == "fp16"
    net.opt.use_bf16_storage = storage == "bf16"
    net.opt.use_winograd_convolution = net.opt.use_sgemm_convolution = winograd_and_gemm
    if net.load_param(str(folder / f"{model}.ncnn.param")) or net.load_model(str(folder / f"{model}.ncnn.bin")):
        raise RuntimeError("cannot load the converted model")

    def bind(*inputs: Array) -> Job:
        mats = {f"in{index}": ncnn.Mat(values[0]).clone() for index, values in enumerate(inputs)}

        def call() -> Any:
            with net.create_extractor() as extractor:
                for name, mat in mats.items():
                    extractor.input(name, mat)
                return extractor.extract("out0")[1]

        return Job(call, _logits)

    return bind


def mnn(folder: Path, model: str = "model", precision: str = "high") -> Bind:
    """Through a session, which takes half the time of the newer module interface."""
    import MNN

    interpreter = MNN.Interpreter(str(folder / f"{model}.mnn"))
    # Only with low memory does it compute with a dynamic model's int8 weights. Otherwise it expands them.
    memory = MNN_LOW_MEMORY if model == "dynamic" else 0
    session = interpreter.createSession({"backend": "CPU", "numThread": 1, "precision": precision, "memory": memory})
    output = interpreter.getSessionOutput(session, "logits")
    ports = interpreter.getSessionInputAll(session)

    def tensor(values: Array) -> Any:
        return MNN.Tensor(values.shape, MNN.Halide_Type_Float, values, MNN.Tensor_DimensionType_Caffe)

    def read(_: Any) -> dict[str, Array]:
        logits = tensor(np.zeros(output.getShape(), np.float32))
        output.copyToHostTensor(logits)
        return _logits(logits.getData())

    def bind(*inputs: Array) -> Job:
        copies = [(ports[f"in{index}"], tensor(values)) for index, values in enumerate(inputs)]

        def call() -> None:
            for port, values in copies:
                port.copyFrom(values)
            interpreter.runSession(session)

        return Job(call, read)

    return bind


def litert(folder: Path, model: str = "model") -> Bind:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(folder / f"{model}.tflite"), num_threads=1)
    interpreter.allocate_tensors()
    ports = sorted(interpreter.get_input_details(), key=lambda port: port["name"])
    output = interpreter.get_output_details()[0]["index"]

    def bind(*inputs: Array) -> Job:
        arrays = (np.moveaxis(values, 1, -1).copy() if values.ndim == 4 else values for values in inputs)
        copies = [(port["index"], values) for port, values in zip(ports, arrays, strict=True)]

        def call() -> None:
            for port, values in copies:
                interpreter.set_tensor(port, values)
            # An LSTM would go on from the last window's state.
            interpreter.reset_all_variables()
            interpreter.invoke()

        return Job(call, lambda _: _logits(interpreter.get_tensor(output)))

    return bind


def _modes(
    name: str, load: Callable[..., Bind], modes: Iterable[tuple[Precision, dict[str, Any]]]
) -> Iterator[Contender]:
    return (Contender(name, partial(load, **settings), precision) for precision, settings in modes)


# Every runtime, at each choice of settings that may be its fastest for some network on some CPU. `static` models have
# learnt ranges, and `dynamic` ones find them as they run.
RUNTIMES = [
    *_modes(
        "ONNX Runtime",
        onnx_runtime,
        [
            # `all` adds a blocked memory layout.
            ("f32", {"optimisation": "all"}),
            ("f32", {"optimisation": "extended"}),
            ("f16", {"model": "f16"}),
            ("int8", {"model": "static"}),
            ("int8", {"model": "dynamic"}),
        ],
    ),
    *_modes("OpenVINO", openvino, [("f32", {}), ("f16", {"arithmetic": "default"}), ("int8", {"model": "int8.xml"})]),
    *_modes(
        "ncnn",
        ncnn,
        [
            ("f32", {"winograd_and_gemm": True}),
            ("f32", {"winograd_and_gemm": False}),
            ("f16", {"storage": "fp16"}),
            ("f16", {"storage": "bf16"}),
            ("int8", {"model": "int8", "storage": "fp16"}),
        ],
    ),
    *_modes(
        "MNN",
        mnn,
        [
            ("f32", {}),
            ("f16", {"precision": "low"}),
            ("int8", {"model": "static", "precision": "low"}),
            ("int8", {"model": "dynamic", "precision": "low"}),
        ],
    ),
    *_modes(
        "LiteRT",
        litert,
        [("f32", {}), ("f16", {"model": "f16"}), ("int8", {"model": "static"}), ("int8", {"model": "dynamic"})],
    ),
]
