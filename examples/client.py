#!/usr/bin/env python3
"""Doubles some numbers in a compute shader, through `drp2 serve`.

Usage: examples/client.py [PROGRAM [OPTION...]]     PROGRAM defaults to `drp2`
"""

import base64
import json
import struct
import subprocess
import sys
from typing import Any

SHADER = """
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) { numbers[id.x] *= 2u; }
"""


class Renderer:
    """One JSON command for each line in, and one reply or error for each line out."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.commands, self.replies = process.stdin, process.stdout

    def send(self, cmd: str, **fields: object) -> None:
        print(json.dumps({"cmd": cmd, **fields}), file=self.commands)

    def receive(self) -> Any:
        self.commands.flush()
        reply = json.loads(self.replies.readline() or sys.exit("drp2 has stopped"))
        if reply["cmd"] == "Error":
            sys.exit(f"{reply['code']}: {reply['message']}")
        return reply


def double(gpu: Renderer, numbers: list[int]) -> list[int]:
    buffer, shader, layout, group, pipeline, encoder, pass_id, work = range(1, 9)
    data = struct.pack(f"<{len(numbers)}I", *numbers)
    binding = {"binding": 0, "binding_type": "storage_buffer"}

    gpu.send("CreateBuffer", id=buffer, size=len(data), usage=["STORAGE", "COPY_DST", "MAP_READ"])
    gpu.send("WriteBuffer", buffer_id=buffer, offset=0, size=len(data), data=base64.b64encode(data).decode())
    gpu.send("CreateShaderModule", id=shader, stage="COMPUTE", format="wgsl", entry_point="main", code=SHADER)
    gpu.send("CreateBindGroupLayout", id=layout, entries=[binding])
    entry = {**binding, "resource_kind": "buffer", "resource_id": buffer}
    gpu.send("CreateBindGroup", id=group, bind_group_layout_id=layout, entries=[entry])
    gpu.send("CreateComputePipeline", id=pipeline, compute_shader_module_id=shader, bind_group_layout_ids=[layout])

    gpu.send("BeginCommandEncoder", id=encoder)
    gpu.send("BeginComputePass", id=pass_id, encoder_id=encoder)
    gpu.send("SetPipeline", pass_id=pass_id, pipeline_id=pipeline)
    gpu.send("SetBindGroup", pass_id=pass_id, slot=0, bind_group_id=group)
    gpu.send("DispatchWorkgroups", pass_id=pass_id, x=len(numbers), y=1, z=1)
    gpu.send("EndComputePass", pass_id=pass_id)
    gpu.send("FinishCommandEncoder", encoder_id=encoder, command_buffer_id=work)
    readback = {"buffer_id": buffer, "offset": 0, "size": len(data)}
    gpu.send("QueueSubmit", command_buffer_ids=[work], submission_id=1, readbacks=[readback])

    result = base64.b64decode(gpu.receive()["readbacks"][0]["data"])
    return list(struct.unpack(f"<{len(numbers)}I", result))


def main() -> None:
    program, *options = sys.argv[1:] or ["drp2"]
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "serve", *options], stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        gpu = Renderer(process)
        gpu.send("HelloRenderer", version={"major": 2, "minor": 0})
        gpu.receive()
        print(double(gpu, [1, 2, 3, 21]))
    sys.exit(process.returncode)


if __name__ == "__main__":
    main()
