"""Usage: formats.py SAMPLES_PROGRAM FOLDER. Compares each file in FOLDER with what an independent reader gives."""

import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt
import soundfile

Samples = npt.NDArray[np.float32]

# File: lines before the data, separator, the first signal's column from 0, its rate, and whether the file states it.
TABLES = {
    "long_single_header_multi_ch.lvm": (22, "\t", 1, 1024, True),
    "multi_time_column.lvm": (23, "\t", 1, 51200, True),
    "no_decimal_separator.lvm": (22, "\t", 1, 4000, True),
    "short.lvm": (23, "\t", 1, 25600, True),
    "short_new_line_end.lvm": (23, "\t", 1, 25600, True),
    "with_empty_fields.lvm": (23, "\t", 1, 1000, True),
    "DS1052E.csv": (16, ",", 1, 500e6, True),
    "DS1054Z-A.csv": (2, ",", 1, 2e9, True),
    "DS1102D-A.csv": (1, ",", 1, 100e3, False),
    "DS2072A-1.csv": (2, ",", 1, 200e3, True),
    "rs_rtp_04.Wfm.csv": (0, ",", 1, 40e9, False),
}


def run(path: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], path, *map(str, arguments)], capture_output=True, text=True, check=False)


def read(path: Path, *arguments: object) -> tuple[float, Samples]:
    result = run(path, *arguments)
    assert result.returncode == 0 and not result.stderr, f"{path}: {result.stderr}"
    rate, *samples = result.stdout.split()
    return float(rate), np.array(samples, dtype=np.float32)


def check_wav(path: Path) -> None:
    if "ulaw" in path.name:
        assert "µ-law" in run(path).stderr
    elif "5S-64bit" in path.name:  # libsndfile cannot read 64-bit integers.
        expected = np.frombuffer(path.read_bytes()[44:], "<i8")[::3] / 2.0**63
        np.testing.assert_array_equal(read(path)[1], expected.astype(np.float32))
    elif "24bit-4byte" not in path.name:  # Libraries disagree on these.
        frames, rate = soundfile.read(path, always_2d=True)
        for channel, expected in enumerate(frames.T, start=1):
            found_rate, found = read(path, channel)
            assert found_rate == rate, path
            np.testing.assert_array_equal(found, expected.astype(np.float32), str(path))


def check_flac(path: Path) -> None:
    info = path.read_bytes()[8:42]
    layout = int.from_bytes(info[10:14], "big")
    rate, channels, bits = layout >> 12, (layout >> 9 & 7) + 1, (layout >> 4 & 31) + 1
    rates, signals = zip(*(read(path, channel + 1) for channel in range(channels)), strict=True)
    counts = (np.stack(signals, axis=1) * 2 ** (bits - 1)).astype("<i4")
    pcm = counts.view(np.uint8).reshape(-1, 4)[:, : (bits + 7) // 8].tobytes()
    assert set(rates) == {rate} and hashlib.md5(pcm).digest() == info[18:], path


def check_table(path: Path) -> None:
    header_lines, separator, column, rate, is_stated = TABLES[path.name]
    rows = [line.split(separator) for line in path.read_text().splitlines()[header_lines:] if line.strip(",\t")]
    expected = np.array([row[column].replace(",", ".") for row in rows], dtype=np.float32)
    if not is_stated:
        assert "--rate" in run(path).stderr, path
    found_rate, found = read(path) if is_stated else read(path, column + 1, rate)
    assert found_rate == rate, f"{path}: {found_rate}"
    np.testing.assert_array_equal(found, expected, str(path))


def main() -> None:
    checks = {".wav": check_wav, ".flac": check_flac, ".lvm": check_table, ".csv": check_table}
    paths = [path for path in sorted(Path(sys.argv[2]).rglob("*")) if path.suffix in checks]
    assert paths
    for path in paths:
        checks[path.suffix](path)
    print(f"{len(paths)} files pass")


main()
