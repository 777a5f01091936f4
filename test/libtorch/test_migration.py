"""A move off CUDA, judged by what PyTorch then does on a CPU."""

import os
import subprocess
from pathlib import Path

from installed_torch import PYTHON

PROGRAM = Path(os.environ["TENSOR_TIDY_BIN"]) / "tensor-tidy"
EXAMPLE = Path(__file__).parents[2] / "examples" / "migrate"

REPLICAS = """\
import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("nccl", init_method="file://" + os.path.abspath("meeting"),
                        rank=int(os.environ["RANK"]), world_size=2)
rank = dist.get_rank() % torch.cuda.device_count()
torch.cuda.set_device(rank)
torch.cuda.manual_seed_all(dist.get_rank())
model = torch.nn.Linear(1, 1, bias=False).cuda(rank)
torch.nn.init.ones_(model.weight)
wrapped = DistributedDataParallel(model, device_ids=[rank], output_device=rank)
x = torch.cuda.FloatTensor([[dist.get_rank() + 1.0]])
with torch.cuda.amp.autocast():
    outer = wrapped(x)
    with torch.cuda.amp.autocast(enabled=False):
        inner = x @ x
outer.sum().backward()
torch.cuda.synchronize()
torch.cuda.empty_cache()
print(model.weight.grad.item(), outer.dtype, inner.dtype, torch.cuda.max_memory_allocated())
"""


def test_the_example_trains_as_the_original():
    output = subprocess.check_output([PYTHON, EXAMPLE / "verify.py", PROGRAM], text=True)
    assert "bfloat16: the losses of 6 epochs" in output


def test_two_replicas_share_their_gradients_and_keep_a_float32_section(tmp_path):
    script = tmp_path / "replicas.py"
    script.write_text(REPLICAS)
    subprocess.run(
        [PROGRAM, "check", script, "--target=tpu-v6e", "--fix", "--unsafe-fixes"], check=True
    )
    assert "cuda" not in script.read_text()
    replicas = [
        subprocess.Popen(
            [PYTHON, script],
            cwd=tmp_path,
            env=os.environ | {"RANK": rank, "GLOO_SOCKET_IFNAME": "lo"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    outputs = [replica.communicate(timeout=300)[0].splitlines()[-1] for replica in replicas]
    assert outputs == ["1.5 torch.bfloat16 torch.float32 0"] * 2
