"""Usage: seed.py OUTPUT FOLDER...

Turns the streams, packets and recordings under each folder into inputs for the targets that take files.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

SEPARATOR = b"\n--next file--\n"
MOST_BYTES = 65536


def transcript(document: object) -> bytes:
    """A JSON stream as the lines that the `stream` target takes."""
    if not isinstance(document, dict) or not isinstance(document.get("commands"), list):
        return b""
    commands = document["commands"]
    if (profile := document.get("profile")) and commands:
        features = commands[0].get("requested_features", [])
        if isinstance(features, list):
            commands[0]["requested_features"] = [*features, f"drp2rs.{profile}.v1"]
    lines = [{"target": [8, 8, "rgba8unorm"]}, *commands]
    return "\n".join(json.dumps(line, separators=(",", ":")) for line in lines).encode()


def seeds(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each target that can use a file, and its input."""
    if path.name == "stream.jsonl":
        blobs = sorted(path.parent.glob("blobs/*.bin"))[:16]
        yield "dvzr", SEPARATOR.join(file.read_bytes() for file in [path, *blobs])
        yield "dvzr", path.read_bytes()[: MOST_BYTES // 8]
    elif path.suffix == ".packet":
        files = [path, path.with_suffix(".arena")]
        yield "packet", SEPARATOR.join(file.read_bytes() for file in files if file.exists())
    elif path.suffix == ".json":
        yield "json", path.read_bytes()
        lines = transcript(json.loads(path.read_bytes()))
        yield "stream", lines
        header = b'{"drp2_capture":1,"metadata":{"profile":"tracked"}}\n'
        yield "json", header + lines.partition(b"\n")[2] + b'\n{"end_of_frame":0}\n'


def main() -> None:
    output, *folders = map(Path, sys.argv[1:])
    for folder in folders:
        if not folder.is_dir():
            print(f"{folder} is absent, so it gives no seeds", file=sys.stderr)
    for target in ["json", "packet", "dvzr", "stream"]:
        (output / target).mkdir(parents=True, exist_ok=True)
    for path in (path for folder in folders for path in folder.rglob("*")):
        for target, data in seeds(path):
            if 0 < len(data) <= MOST_BYTES:
                (output / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main()
