"""Runs two versions of the cases under PyTorch, and prints those that differ.

compare.py OLD NEW [matrices | compiled]

With a third argument, each input is a matrix. With `compiled`, NEW must compile as one graph too.
"""

import contextlib
import runpy
import sys

import torch

MODE = sys.argv[3] if len(sys.argv) > 3 else ""
SHAPES = [(3, 4)] if MODE else [(2,), (5,), (3, 3), (4, 2, 4)]


def results(case, shape, seed, prepare=lambda model: model):
    torch.manual_seed(seed)
    inputs = [torch.randn(shape, requires_grad=True) for _ in range(2)]
    with contextlib.redirect_stdout(None):
        output = prepare(case())(*inputs)
    gradients = torch.autograd.grad(output, inputs, torch.rand_like(output), materialize_grads=True)
    return output, *gradients


def compiled(model):
    return torch.compile(model, backend=getattr(model, "backend", "aot_eager"), fullgraph=True)


def is_case(value):
    is_own = isinstance(value, type) and value.__module__ == "<run_path>"
    return is_own and (issubclass(value, torch.nn.Module) or "__call__" in vars(value))


# With `fullgraph`, a read would be captured, where by default it ends the graph.
def count_breaks(model):
    def run(*inputs):
        if reasons := torch._dynamo.explain(model)(*inputs).break_reasons:
            raise AssertionError(reasons[0].reason)
        return sum(inputs)

    return run


old, new = (runpy.run_path(path) for path in sys.argv[1:3])
for name in (name for name, value in old.items() if is_case(value)):
    try:
        for shape in SHAPES:
            for seed in range(10):
                before, after = results(old[name], shape, seed), results(new[name], shape, seed)
                torch.testing.assert_close(after, before, rtol=1e-4, atol=1e-5)
                if MODE == "compiled":
                    after = results(new[name], shape, seed, compiled)
                    torch.testing.assert_close(after, before, rtol=1e-4, atol=1e-5)
            if MODE == "compiled":
                results(new[name], shape, 0, count_breaks)
    except Exception as error:
        print(name, shape, repr(error))
