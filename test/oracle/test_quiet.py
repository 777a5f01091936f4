"""Code at which a maintainer would shrug gets a note, or nothing."""

import textwrap

import pytest
from source_trees import Tree


def in_forward(body, imports=""):
    lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    head = f"import torch\n{imports}\nclass Net(torch.nn.Module):\n    def forward(self, x):\n"
    return {"net.py": f"{head}{lines}\n        return x\n"}


def in_loop(body, imports=""):
    lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    head = f"""\
import torch
{imports}
def train(net: torch.nn.Module, batches, env):
    for step, batch in enumerate(batches):
        out = net(batch)
"""
    return {"train.py": f"{head}{lines}\n"}


QUIET = {
    "on-the-cpu": in_forward('if x.device.type == "cpu":\n    print(x.max().item())'),
    "not-compiling": in_forward(
        "if not torch.compiler.is_compiling():\n    print(x.max().item())  # !host-sync:note"
    ),
    "not-compiling-by-a-helper": in_forward(
        "if eager():\n    print(x.max().item())  # !host-sync:note", "from modes import eager"
    )
    | {"modes.py": "import torch\ndef eager():\n    return not torch.compiler.is_compiling()\n"},
    "interval-helper": in_loop(
        "if every(step, 100):\n    print(out.max().item())", "from when import every"
    )
    | {"when.py": "def every(step, n):\n    return step % n == 0\n"},
    "helper-that-is-no-interval": in_loop(
        "if every(step, 100):\n    print(out.max().item())  # !host-sync", "from when import every"
    )
    | {"when.py": "def every(step, n):\n    return n > 0\n"},
    "on-the-cpu-by-a-helper": in_forward(
        "if on_cpu(x):\n    print(x.max().item())",
        'def on_cpu(x):\n    return x.device.type == "cpu"',
    ),
    "helper-that-raises": in_forward(
        "if x.dim() != 2:\n    fail(x.max().item())", "def fail(why):\n    raise ValueError(why)"
    ),
    "raise": in_forward("if x.dim() != 2:\n    raise ValueError(x.max().item())"),
    "handler": in_forward("try:\n    x = x @ x\nexcept RuntimeError:\n    print(x.max().item())"),
    "test-that-needs-a-gpu": in_forward("x = x.relu()")
    | {
        "tests/test_net.py": """
            import pytest, torch
            from net import Net
            @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
            def test_net():
                for size in range(4):
                    assert Net().cuda()(torch.ones(size, device="cuda")).sum().item() == size
        """
    },
    "input-pipeline": in_loop("out.sum().backward()")
    | {
        "data.py": """
            import torch
            from ops import scale
            class Rows(torch.utils.data.Dataset):
                def __getitem__(self, index):
                    row = torch.load(self.paths[index])
                    return scale(row[row > 0])
        """,
        "ops.py": "def scale(x):\n    return x / x.max().item()\n",
    },
    "action": in_loop("env.step(out.argmax().item())  # !host-sync:note"),
    "stop-token": in_loop(
        "if out.argmax().item() == env.eos_token_id:  # !data-dependent-control-flow:note\n"
        "    break"
    ),
    "exporting": in_forward("if torch.onnx.is_in_onnx_export():\n    print(x.max().item())"),
    "older-release": in_forward(
        """
        if torch.__version__ >= "2.0":
            x = x / x.max().item()  # !host-sync
        else:
            x = x / x.min().item()
        """
    ),
    "timer-in-a-buffer": in_forward(
        """
        if self.calls >= self.interval:
            self.noise = x.cpu()
            self.calls.zero_()
        """
    ),
    "texts-in-a-batch": in_forward("first, second = x\nif first == second:\n    x = x.relu()"),
    "no-validation": in_forward(
        "x = torch.distributions.Normal(x.relu(), 1).sample()",
        "torch.distributions.Distribution.set_default_validate_args(False)",
    ),
    "validation": in_forward("x = torch.distributions.Normal(x.relu(), 1).sample()  # !host-sync"),
    "lengths-for-packing": in_forward(
        "x = pack_padded_sequence(x, x.sum(1).cpu())  # !data-dependent-shape",
        "from torch.nn.utils.rnn import pack_padded_sequence",
    ),
    "action-through-a-helper": in_loop("step_envs(out.cpu())  # !host-sync:note"),
    "actions-of-several-agents": {
        "act.py": """
            import torch
            def act(net: torch.nn.Module, views, env):
                for _ in range(100):
                    actions = []
                    for view in views:
                        actions.append(net(view).cpu().numpy())  # !host-sync:note
                    views = env.step(actions)
        """
    },
    "actions-one-by-one": in_loop(
        "for index in range(8):\n    env.step(out[index].item())  # !host-sync"
    ),
    "loading-data": {
        "data.py": """
            import torch
            def load_features(net: torch.nn.Module, images):
                return [net(image).cpu() for image in images]  # !host-sync:note
        """
    },
    "predictions": in_loop("env.append(out.cpu())  # !host-sync:note"),
    "outputs-beside-a-loss": in_loop(
        "torch.nn.functional.mse_loss(out, batch)\nenv.append(out.cpu())  # !host-sync"
    ),
    "one-helper-that-joins-twice": in_loop(
        "out = join(join(out, out), out)", "def join(a, b):\n    return torch.cat([a, b])"
    ),
    "a-demo-in-another-framework": in_forward("x = x.relu()")
    | {"demo.py": "import megengine  # !unchecked-code:note\nmegengine.load('weights')\n"},
    "numbers-in-a-batch": in_forward("x, ids = x\nself.ids = numpy.asarray(ids)", "import numpy"),
    "print-after-a-test": in_forward(
        "if x.isnan().any():  # !data-dependent-control-flow\n    print(x.max())"
    ),
    "search-on-the-host": in_forward(
        "self.found = find(x.max().item())  # !host-sync", "from lists import find"
    )
    | {
        "lists.py": """
            def find(n):
                for k in range(9):
                    if k == n:
                        return k
        """
    },
    "end-of-an-epoch": in_forward("x = x.relu()")
    | {
        "report.py": """
            import torch
            def write_epoch(metric: torch.nn.Module, outputs):
                print(metric(outputs).item())
        """
    },
    "googletest": {
        "net_test.cpp": """
            #include <torch/torch.h>
            struct Net_Runs_Test {
              torch::nn::Linear net;
              void TestBody() {
                for (int size = 1; size < 4; ++size)
                  net(torch::ones({size})).sum().item<float>();
              }
            };
        """
    },
    "follows-a-read": in_forward(
        "n = x.sum().item()  # !host-sync\nx = x[:n]\nif n > 2:\n    x = -x"
    ),
    "follows-a-selection": in_forward(
        "kept = x[x > 0]  # !data-dependent-shape\nx = torch.zeros(kept.shape[0], device=x.device)"
    ),
}


@pytest.mark.parametrize("files", QUIET.values(), ids=QUIET)
def test_it_is_quiet_where_nothing_should_change(tmp_path, files):
    tree = Tree(tmp_path, files)
    assert tree.found() == tree.marked()


def test_a_number_under_a_mask_does_not_wait_on_cuda(tmp_path):
    body = "x[x < 0] = 0\nx[x > 1] = x[:, 0]  # !data-dependent-shape"
    tree = Tree(tmp_path, in_forward(body))
    assert tree.found("--target=h100:cuda-graphs") == tree.marked()


@pytest.mark.parametrize(("use", "count"), [("", 0), ("net.to(device)", 1)])
def test_a_checkpoint_may_be_loaded_onto_the_cpu(tmp_path, use, count):
    script = f"""
        import torch
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        net = torch.load("net.pt", map_location=device)
        {use}
    """
    assert len(Tree(tmp_path, {"load.py": script}).found("--target=tpu-v5e:torch-xla")) == count


def test_the_path_without_cuda_is_not_taken_on_a_gpu(tmp_path):
    tree = Tree(tmp_path, in_forward("if not torch.cuda.is_available():\n    x.max().item()"))
    assert tree.found("--target=h100:cuda-graphs") == []
    assert tree.found("--target=tpu-v5e:torch-xla") == [
        ("net.py", 5, "hardcoded-device", "note"),
        ("net.py", 6, "host-sync", "warning"),
    ]


@pytest.mark.parametrize(("folder", "count"), [("tests", 0), ("tools", 1)])
def test_a_test_may_fall_back_on_the_cpu(tmp_path, folder, count):
    script = 'import torch\ndevice = torch.device("cuda" if torch.cuda.is_available() else "cpu")\n'
    assert (
        len(Tree(tmp_path, {f"{folder}/run.py": script}).found("--target=tpu-v5e:torch-xla"))
        == count
    )


def test_a_missing_operator_covers_its_own_wait(tmp_path):
    tree = Tree(tmp_path, in_forward("x = torch.nn.functional.ctc_loss(x, x, x.sum(1), x.sum(1))"))
    assert [rule for _, _, rule, _ in tree.found("--target=tpu-v5e:torch-xla")] == [
        "unsupported-op"
    ]
    assert [rule for _, _, rule, _ in tree.found("--target=h100:cuda-graphs")] == ["host-sync"]


def test_a_read_in_another_file_ends_a_step_that_does_not_train(tmp_path):
    loop = """
        import torch
        from report import show
        def run(net: torch.nn.Module, rows, device):
            for batch in torch.utils.data.DataLoader(rows, drop_last=True):
                show(net(batch.to(device)))
        run(torch.nn.Linear(2, 2), [], torch.device("cuda"))
    """
    for body, is_ended in [("print(x.sum().item())", True), ("pass", False)]:
        files = {"run.py": loop, "report.py": f"def show(x):\n    {body}\n"}
        found = Tree(tmp_path / str(is_ended), files).found("--target=tpu-v5e:torch-xla")
        assert any(rule == "unended-step" for _, _, rule, _ in found) != is_ended
