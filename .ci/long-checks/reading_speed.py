"""Usage: reading_speed.py READ_TIME_PROGRAM [FORMAT...]. Prints a table of the least time to read a whole file.

The libraries' times include making single-precision samples, which is what corehum's readers give.
"""

import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import comtrade
import h5py
import nptdms
import numpy as np
import numpy.typing as npt
import pandas as pd
import pyuff
import soundfile
from scipy.io import loadmat, savemat

Samples = npt.NDArray[np.float64]
RATE = 48_000
SMALL, LARGE, LARGE_TEXT = 20_000, 4_000_000, 200_000


class Format(NamedTuple):
    suffix: str
    large: int
    library: str
    write: Callable[[str, Samples], object]
    read: Callable[[str], Any]


def table(x: Samples) -> Any:
    return pd.DataFrame({"time (s)": np.arange(len(x)) / RATE, "x": x}).round(7)


def write_coded(codec: str, path: str, x: Samples) -> None:
    with av.open(path, "w") as file:
        stream: Any = file.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(x[None].astype("f4"), "fltp", "mono")
        frame.rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])


def read_coded(path: str) -> Any:
    with av.open(path) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])


def write_hdf5(path: str, x: Samples, **options: object) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x, **options)


def write_tdms(path: str, x: Samples) -> None:
    with nptdms.TdmsWriter(path) as writer:
        for part in np.split(x, len(x) // 10_000):
            writer.write_segment([nptdms.ChannelObject("log", "x", part)])


def write_uff(binary: int, path: str, x: Samples) -> None:
    header = {"type": 58, "binary": binary, "func_type": 1, "rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0}
    axes = {"abscissa_spacing": 1, "orddenom_spec_data_type": 0, "x": np.arange(len(x)) / RATE, "data": x}
    pyuff.UFF(path).write_sets(header | axes, "add")


def write_comtrade(path: str, x: Samples) -> None:
    start = "01/05/2024,12:00:00.000000\n"
    channel = "1,x,,,A,0.001,0,0,-32767,32767,1,1,P"
    Path(path).write_text(f"A,B,1999\n1,1A,0D\n{channel}\n50\n1\n{RATE},{len(x)}\n{start}{start}BINARY\n1\n")
    rows = np.arange(len(x))
    np.rec.fromarrays([rows + 1, rows, 1000 * x], "<u4,<u4,<i2").tofile(Path(path).with_suffix(".dat"))


def write_json(path: str, x: Samples) -> None:
    payload = {"interval_ms": 1000 / RATE, "sensors": [{"name": "x"}], "values": x.round(5)[:, None].tolist()}
    Path(path).write_text(json.dumps({"payload": payload}))


def sound(suffix: str, large: int) -> Format:
    write = partial(soundfile.write, samplerate=RATE)
    return Format(suffix, large, "libsndfile", write, lambda path: soundfile.read(path, dtype="float32")[0])


def coded(suffix: str, codec: str) -> Format:
    return Format(suffix, LARGE_TEXT, "FFmpeg", partial(write_coded, codec), read_coded)


def matlab(**options: object) -> Format:
    return Format(
        "mat", LARGE, "SciPy", lambda path, x: savemat(path, {"x": x}, **options), lambda path: loadmat(path)["x"]
    )


def hdf5(**options: object) -> Format:
    return Format("h5", LARGE, "h5py", partial(write_hdf5, **options), lambda path: h5py.File(path)["x"][:])


def uff(binary: int, large: int) -> Format:
    return Format("uff", large, "pyuff", partial(write_uff, binary), lambda path: pyuff.UFF(path).read_sets(0)["data"])


FORMATS = {
    "WAV": sound("wav", LARGE),
    "FLAC": sound("flac", LARGE),
    "Vorbis": sound("ogg", LARGE_TEXT),
    "Opus": coded("ogg", "libopus"),
    "MP3": coded("mp3", "libmp3lame"),
    "M4A": coded("m4a", "aac"),
    "CSV": Format(
        "csv",
        LARGE_TEXT,
        "pandas",
        lambda path, x: table(x).to_csv(path, index=False),
        lambda path: pd.read_csv(path)["x"],
    ),
    "xlsx": Format(
        "xlsx",
        LARGE_TEXT // 4,
        "pandas",
        lambda path, x: table(x).to_excel(path, index=False),
        lambda path: pd.read_excel(path, engine="openpyxl")["x"],
    ),
    "npy-float32": Format("npy", LARGE, "NumPy", lambda path, x: np.save(path, x.astype("f4")), np.load),
    "npy-float64": Format("npy", LARGE, "NumPy", np.save, np.load),
    "npz": Format("npz", LARGE, "NumPy", np.savez, lambda path: np.load(path)["arr_0"]),
    "MATLAB-v4": matlab(format="4"),
    "MATLAB-v6": matlab(),
    "MATLAB-v7": matlab(do_compression=True),
    "HDF5": hdf5(),
    "HDF5-chunks": hdf5(chunks=True),
    # As MATLAB's -v7.3 stores an array.
    "HDF5-gzip": hdf5(chunks=(8_192,), compression="gzip", compression_opts=3),
    "TDMS": Format("tdms", LARGE, "npTDMS", write_tdms, lambda path: nptdms.TdmsFile(path)["log"]["x"][:]),
    "UFF58": uff(0, LARGE_TEXT),
    "UFF58b": uff(1, LARGE_TEXT),
    "COMTRADE": Format("cfg", LARGE_TEXT, "comtrade", write_comtrade, lambda path: comtrade.load(path).analog[0]),
    "JSON": Format(
        "json", LARGE_TEXT, "json", write_json, lambda path: json.loads(Path(path).read_bytes())["payload"]["values"]
    ),
}


def measure(kind: Format, length: int) -> tuple[float, float]:
    """The seconds that corehum and the library take."""
    x = 0.3 * np.sin(np.arange(length) * 2 * np.pi * 100 / RATE) + np.random.default_rng(0).normal(0, 0.01, length)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/signal.{kind.suffix}"
        kind.write(path, np.round(x * 32768) / 32768)
        timer = timeit.Timer(lambda: np.asarray(kind.read(path), np.float32))
        first = timer.timeit(1)
        runs = min(max(int(0.3 / first), 2), 100)
        theirs = min(timer.repeat(runs, 1))
        count, ours = subprocess.check_output([sys.argv[1], path, str(RATE), str(runs)], text=True).split()
    # Lossy coding pads the ends.
    assert length <= int(count) <= length + 4096, f"{kind.suffix}: read {count} of {length} samples"
    return float(ours), theirs


def main() -> None:
    print("| Format | Samples | corehum (ms) | Library (ms) | Library |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or FORMATS:
        for length in (SMALL, FORMATS[name].large):
            ours, theirs = measure(FORMATS[name], length)
            print(
                f"| {name} | {length:,} | {1e3 * ours:.2f} | {1e3 * theirs:.2f} | {FORMATS[name].library} |", flush=True
            )


main()
