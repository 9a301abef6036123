"""Makes `calls.zip`: a format 1 file with runs of a Python file, a program and callables, noisy ones included.

Like `make.py`, it was run with tabga installed from commit e473e7f.
"""

import tempfile
import zipfile
from pathlib import Path

import tabga

ARCHIVE = Path(__file__).with_name("calls.zip")
FILES = {
    "model.py": "from sizes import AIM\n\ndef cost(x):\n    return abs(x - AIM)\n",
    "sizes.py": "AIM = 700\n",
    "simulate.py": "import json, sys\nprint(json.load(sys.stdin)['x'] % 97)\n",
}


def problem(name, folder, aim=700):
    measures = {
        "file": {"python": "model.py:cost"},
        "program": {"command": ["simulate.py"]},
        "callable": lambda x: abs(x - aim),
        "seeded": lambda x, seed: abs(x - aim) + seed % 3,
        "noisy": {"python": lambda x, seed: abs(x - aim) + seed % 3, "noisy": True},
    }
    return tabga.Problem(name=name, folder=folder, variables={"x": tabga.Int(0, 999)}, minimize=measures[name])


def main():
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        for name, evaluations in {"file": 40, "program": 3, "callable": 40, "seeded": 40, "noisy": 80}.items():
            tabga.run(problem(name, folder), Path(folder, "old.duckdb"), seed=1, evaluations=evaluations)
        for name in [*FILES, "old.duckdb"]:
            archive.write(Path(folder, name), name)


if __name__ == "__main__":
    main()
