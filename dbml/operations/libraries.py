"""Finds the libraries that are installed wrongly, before a training or a tick runs into them."""

import re
from importlib import import_module
from importlib.metadata import requires
from importlib.util import find_spec

from dbml.errors import DbmlError

# Each module that dbml imports late, with the packages whose versions decide whether it can.
LIBRARIES = {
    "apprise": ["apprise"],
    "matplotlib": ["matplotlib"],
    "onnx": ["onnx"],
    "onnxruntime": ["onnxruntime"],
    "optuna": ["optuna"],
    "scipy.stats": ["scipy"],
    "sklearn.ensemble": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
    "skl2onnx": ["skl2onnx", "scikit-learn"],
    "onnxmltools": ["onnxmltools", "skl2onnx", "scikit-learn"],
    "torch": ["torch"],
}
OPTIONAL = {"torch"}


def require_libraries() -> None:
    faults, packages = [], set()
    for module, its_packages in LIBRARIES.items():
        try:
            if module not in OPTIONAL or find_spec(module):
                import_module(module)
        except Exception as error:
            faults.append(f"{its_packages[0]} cannot be imported ({type(error).__name__}: {error}).")
            packages.update(its_packages)
    if faults:
        wanted = [
            f'"{line.partition("; extra")[0]}"'
            for line in requires("dbml-forecast") or []
            if re.split(r"[^\w-]", line)[0] in packages
        ]
        raise DbmlError(
            f"{' '.join(faults)} Install versions that work together, and restart `dbml run`: "
            f"pip install --force-reinstall {' '.join(wanted).replace('"darwin"', "'darwin'")}"
        )
