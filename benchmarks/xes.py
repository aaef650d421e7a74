"""Times reading XES logs, beside pm4py.

pm4py is AGPL, so it stays in a virtual environment of its own:

    python -m venv /tmp/pm4py && /tmp/pm4py/bin/pip install pm4py
    python -m benchmarks.xes --pm4py-python /tmp/pm4py/bin/python DATA/eventlogs/BPI_Challenge_2012.xes.gz

Each side is timed after its imports, from the file to typed columns with parsed times.
"""

import argparse
import json
import subprocess
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks import harness
from dbml.sources.events import EventReader
from dbml.sources.files.content import scan
from dbml.sources.files.reader import open_file
from dbml.sources.options import LoadOptions

PM4PY_PROGRAM = r"""
import json, re, sys, time, pm4py
started = time.perf_counter()
events = len(pm4py.read_xes(sys.argv[1]))
seconds = time.perf_counter() - started
megabytes = int(re.findall(r"VmHWM:\s+(\d+)", open("/proc/self/status").read())[0]) * 1024 / 1e6
print("\n" + json.dumps([pm4py.__version__, events, seconds, megabytes]))
"""


def read_events(path: Path) -> int:
    options = LoadOptions()
    with open_file(scan(path), (), options) as table:
        batches = EventReader(options, ZoneInfo("UTC"), {}, "log").read(table.batches)
        return sum(batch.events.num_rows for batch in batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--pm4py-python", required=True, help="a Python that has pm4py")
    arguments = parser.parse_args()
    print(harness.describe_machine())
    results = []
    for path in arguments.files:
        ours = harness.measure(read_events, path)
        peer = subprocess.run([arguments.pm4py_python, "-c", PM4PY_PROGRAM, path], capture_output=True, check=True)
        version, events, seconds, megabytes = json.loads(peer.stdout.splitlines()[-1])
        if events != ours.result:
            raise SystemExit(f"{path.name}: dbml read {ours.result:,} events, and pm4py {events:,}.")
        results.append(
            {
                "log": path.name,
                "events": events,
                "dbml s": ours.seconds,
                f"pm4py {version} s": seconds,
                "times faster (at least 2)": seconds / ours.seconds,
                "dbml MB": ours.peak_megabytes,
                "pm4py MB": megabytes,
            }
        )
    harness.print_table(results)


if __name__ == "__main__":
    main()
