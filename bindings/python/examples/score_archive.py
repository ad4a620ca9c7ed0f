"""Scores an archive of recordings on a local Dask cluster, and prints a line of JSON for each.

python score_archive.py MODEL FOLDER
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import corehum
from distributed import Client, as_completed


def score(path: Path, model: corehum.Model) -> dict[str, object]:
    """Counts a recording's windows by label, or by status where they have none."""
    try:
        windows = model.run(path)
    except (corehum.Error, OSError) as error:
        return {"file": str(path), "error": str(error)}
    return {"file": str(path), "windows": Counter(window.label or window.status for window in windows)}


def main() -> int:
    parser = argparse.ArgumentParser(description="Score an archive of recordings on a local Dask cluster.")
    parser.add_argument("model", type=Path, help="a plan, or a self-describing safetensors file")
    parser.add_argument("folder", type=Path, help="recordings at any depth")
    arguments = parser.parse_args()
    model, recordings = corehum.Model(arguments.model), corehum.find_recordings(arguments.folder)

    failed = False
    with Client(dashboard_address=None) as client:
        # Each worker gets the model once, and its threads share it.
        shared = client.scatter(model, broadcast=True)
        for _, result in as_completed(client.map(score, recordings, model=shared), with_results=True):
            print(json.dumps(result))
            failed |= "error" in result
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
