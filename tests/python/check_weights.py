"""The manual's `read_weights` must give exactly the program's. The arguments are pairs: a model, and its f32 export."""

import os
import re
import sys
from pathlib import Path

import numpy
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
files = [Path(name).resolve() for name in sys.argv[1:]]
assert files

os.chdir(ROOT)
manual = {}
exec(re.search(r"```python\n(.*?)```", Path("docs/exporting.md").read_text(), re.DOTALL)[1], manual)  # noqa: S102

for model, wide in zip(files[::2], files[1::2], strict=True):
    found, expected = manual["read_weights"](model), load_file(wide)
    assert found.keys() == expected.keys(), model
    for name in expected:
        numpy.testing.assert_array_equal(
            found[name], expected[name], err_msg=f"{model}: {name}", strict=True
        )
