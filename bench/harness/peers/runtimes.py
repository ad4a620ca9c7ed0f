"""The inference runtimes, on one thread and in f32 arithmetic. Inputs are wrapped and outputs placed beforehand."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.contender import Array, Bind, Contender, Job


def _logits(output: Any) -> dict[str, Array]:
    return {"logits": np.array(output).ravel()}


def onnx_runtime(folder: Path, optimisation: str) -> Bind:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{optimisation.upper()}")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])

    def bind(*inputs: Array) -> Job:
        binding = session.io_binding()
        for port, values in zip(session.get_inputs(), inputs, strict=True):
            binding.bind_cpu_input(port.name, values)
        output = onnxruntime.OrtValue.ortvalue_from_shape_and_type(session.get_outputs()[0].shape, np.float32)
        binding.bind_ortvalue_output("logits", output)
        return Job(partial(session.run_with_iobinding, binding), lambda _: _logits(output.numpy()))

    return bind


def openvino(folder: Path) -> Bind:
    import openvino as ov

    # The default precision is bf16 or f16 wherever the CPU has it.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY"}
    model = ov.Core().compile_model(folder / "model.onnx", "CPU", settings | {"ENABLE_CPU_PINNING": False})
    request = model.create_infer_request()
    # The base class's method skips the Python layer that sorts out what kind of inputs it was given.
    infer = super(ov.InferRequest, request).infer

    def bind(*inputs: Array) -> Job:
        tensors = {index: ov.Tensor(values) for index, values in enumerate(inputs)}
        return Job(partial(infer, tensors, True, False), lambda _: _logits(request.get_output_tensor().data))

    return bind


def ncnn(folder: Path, winograd: bool, sgemm: bool) -> Bind:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    net.opt.use_winograd_convolution, net.opt.use_sgemm_convolution = winograd, sgemm
    if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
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


def mnn(folder: Path) -> Bind:
    """Through a session, which takes half the time of the newer module interface."""
    import MNN

    interpreter = MNN.Interpreter(str(folder / "model.mnn"))
    session = interpreter.createSession({"backend": "CPU", "numThread": 1, "precision": "high"})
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


# Every runtime, at each choice of settings that is the fastest for some network on some CPU.
RUNTIMES = [
    # `all` adds a blocked memory layout.
    *(Contender("ONNX Runtime", partial(onnx_runtime, optimisation=level)) for level in ("all", "extended")),
    Contender("OpenVINO", partial(openvino)),
    *(Contender("ncnn", partial(ncnn, winograd=on, sgemm=on)) for on in (True, False)),
    Contender("MNN", partial(mnn)),
]
