"""Parse statements with the ANTLR PL/SQL grammar, which runs in Node.js."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent
ROOT = FOLDER.parents[1]
PARSER = FOLDER / "parse.js"
# Optimising the grammar's few enormous functions takes Node.js twice as long as all the parsing.
COMMAND = ["node", "--max-optimized-bytecode-size=3000", PARSER]


def is_installed():
    return bool(shutil.which("node")) and (ROOT / "node_modules" / "antlr4ts-sql").exists()


def syntax_errors(statements, cache=None):
    """Map each statement to its first syntax error, or None. The parser is slow, so pytest's cache keeps verdicts."""
    version = PARSER.read_text() + (ROOT / "package-lock.json").read_text()
    keys = {text: "oracle/" + hashlib.sha256((version + text).encode()).hexdigest() for text in statements}
    verdicts = {text: cache.get(key, False) if cache else False for text, key in keys.items()}
    if unseen := [text for text, verdict in verdicts.items() if verdict is False]:
        output = subprocess.check_output(COMMAND, input=json.dumps(unseen), text=True)
        for text, verdict in zip(unseen, json.loads(output), strict=True):
            verdicts[text] = verdict
            if cache:
                cache.set(keys[text], verdict)
    return verdicts
