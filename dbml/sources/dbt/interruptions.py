"""Finds an invocation that was interrupted. dbt then lists only the nodes that had ended, and leaves no other mark."""

import json
from collections.abc import Collection
from pathlib import Path

from dbml.sources.dbt.invocations import SELECTING, is_retry
from dbml.sources.files.json_lines import Document

# A manifest can be hundreds of megabytes, and its metadata comes first.
METADATA_BYTES = 16_384


def is_interrupted(manifest_path: Path, invocation_id: str, arguments: Document, ended: Collection[str]) -> bool:
    """Only where all models were asked for, and the manifest is the invocation's own, is it known what should run."""
    has_selection = any(arguments.get(option) for option in SELECTING if option != "target")
    if arguments.get("which") not in {"run", "build"} or has_selection or is_retry(arguments):
        return False
    if not manifest_path.is_file():
        return False
    with manifest_path.open("rb") as stream:
        if invocation_id.encode() not in stream.read(METADATA_BYTES):
            return False
    manifest = json.loads(manifest_path.read_bytes())
    if any(selector.get("default") for selector in (manifest.get("selectors") or {}).values()):
        return False
    return any(name not in ended and _is_built(name, node) for name, node in manifest["nodes"].items())


def _is_built(name: str, node: Document) -> bool:
    """Another project's model has no code here."""
    has_code = bool((node.get("raw_code") or "").strip())
    return name.startswith("model.") and has_code and node["config"]["materialized"] != "ephemeral"
