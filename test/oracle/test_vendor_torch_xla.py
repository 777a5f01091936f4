import pytest

from utils.vendors import torch_xla

SOURCE = """\
backend: XLA
cpp_namespace: torch_xla
full_codegen:
  - abs
ir_gen:
  - only_a_node
supported:
  # - planned
  - add.Scalar
  - add.Tensor  # both overloads
symint:
  - only_a_signature
autograd:
  - einsum
"""


def test_only_sections_with_kernels_count():
    assert torch_xla.lowerings(SOURCE) == {"abs", "add", "einsum"}


@pytest.mark.parametrize("addition", ["fused:\n  - gelu\n", "  - {name: gelu}\n"])
def test_a_new_layout_is_an_error(addition):
    with pytest.raises(SystemExit):
        torch_xla.lowerings(SOURCE + addition)
