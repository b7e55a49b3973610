"""Record the first sweep of the notebook "Where the rules lose", and the device's peaks."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import mali_gemm_lab as lab
from mali_gemm_lab.core.resources import resource

NAME = "thresholds_cpu"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        view = lab.widgets.thresholds(store=Path(folder, "store.db"))
        frame = view.wait()
    if view.error:
        raise SystemExit(view.error)
    peaks = asdict(view.source.value.peaks)
    recorded = resource("data", "recorded")
    lab.formats.write_results(frame, recorded / f"{NAME}.csv.gz")
    path = recorded / "peaks.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {NAME: peaks}, indent=2) + "\n")


if __name__ == "__main__":
    main()
