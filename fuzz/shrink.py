"""Usage: shrink.py STREAM_TARGET TRANSCRIPT

Prints the lines of a transcript without which it no longer fails in the same way, and that failure.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# A message of the layer, the place of a panic, or libFuzzer's name for a crash or a hang.
SIGNATURE = re.compile(r"Validation [\w ]+: \[ [\w-]+|panicked at \S+|ERROR: libFuzzer: \w+")


def run(program: str, lines: list[str]) -> str:
    """What the program says of a failure, or nothing if it has none."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input").write_text("".join(lines))
        command = [program, "-timeout=60", "-rss_limit_mb=4096", "input"]
        result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = result.stdout.decode(errors="replace")
    return f"{output}exit status {result.returncode}" if result.returncode else ""


def signature(output: str) -> str:
    found = SIGNATURE.search(output)
    return found[0] if found else output and "killed"


def ids(line: str) -> set[str]:
    """The objects that a line names."""
    return {id for ids in re.findall(r'ids?": ?(\[[^]]*|\d+)', line) for id in re.findall(r"\d+", ids)}


def without(lines: list[str], start: int, count: int) -> list[str]:
    """Drops some lines, and the later ones that would be refused for lack of what those created."""
    kept, gone = lines[:start], set[str]()
    for index, line in enumerate(lines[start:]):
        created = set(re.findall(r'"id": ?(\d+)', line))
        if index < count or (ids(line) - created) & gone and '"QueueSubmit"' not in line:
            gone |= created
        else:
            gone -= created
            kept.append(line)
    return kept


def unread(line: str, start: int, count: int) -> str:
    """A submission without some of its readbacks, which would keep their buffers in the transcript."""
    command = json.loads(line)
    del command["readbacks"][start : start + count]
    if not command["readbacks"]:
        del command["readbacks"]
    return json.dumps(command) + "\n"


def main() -> None:
    program = sys.argv[1]
    lines = Path(sys.argv[2]).read_text().splitlines(keepends=True)
    output = run(program, lines)
    if not (wanted := signature(output)):
        sys.exit("the transcript does not fail")

    def attempt(candidate: list[str]) -> bool:
        nonlocal lines, output
        if signature(new := run(program, candidate)) != wanted:
            return False
        lines, output = candidate, new
        return True

    last = lines[-1]
    if '"QueueSubmit"' in last and not attempt(lines[:-1]):
        while (count := lines[-1].count('"buffer_id"')) > 0:
            halves = [(0, (count + 1) // 2), (count // 2, count)]
            if not any(attempt([*lines[:-1], unread(lines[-1], *half)]) for half in halves):
                break
    count = len(lines)
    while count > 1:
        count = (count + 2) // 3
        for start in reversed(range(2, len(lines), count)):
            attempt(without(lines, start, count))
    print(output, file=sys.stderr)
    print("".join(lines), end="")


if __name__ == "__main__":
    main()
