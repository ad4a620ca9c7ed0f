"""Usage: tutorial.py PAGE. Types the commands of the page's `console` blocks into one shell, in an empty folder.

Each must succeed and print the lines that the page shows, in order. A number may differ, and `…` stands for anything.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

MARK = "--- next command ---"
NUMBER = r"[-+]?\d+(?:[.,]\d+)*"


def commands(page: str) -> list[tuple[str, list[str]]]:
    """Each command, with the lines that the page shows under it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page, flags=re.MULTILINE | re.DOTALL))
    entries = [entry.splitlines() for entry in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:]]
    return [(command, [line for line in shown if line.strip()]) for command, *shown in entries]


def plain(line: str) -> str:
    return " ".join(re.sub(NUMBER, "0", line).split())


def main() -> None:
    typed = commands(Path(sys.argv[1]).read_text())
    assert typed
    script = "set -e\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    script += "".join(f"echo '{MARK}'\n{command}\n" for command, _ in typed)
    with tempfile.TemporaryDirectory() as folder:
        shell = subprocess.run(
            ["bash", "-c", script], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
    print(shell.stdout)
    assert shell.returncode == 0, "the last command above failed"
    for (command, shown), printed in zip(typed, shell.stdout.split(MARK)[1:], strict=True):
        remaining = map(plain, printed.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, plain(line).split("…")))
            assert any(re.fullmatch(pattern, found) for found in remaining), f"`{command}` did not print `{line}`"


main()
