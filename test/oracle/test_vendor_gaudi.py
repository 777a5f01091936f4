"""Reading the Gaudi bridge's list of kernels."""

import pytest

from utils.vendors import gaudi

SOURCE = """\
# comment: not an operator
frob.Tensor:
  guid: frob_fwd

frob_.Scalar:
  guid: frob_fwd

private:
  # A comment does not end an entry.
  custom_op_schema: "hpu::private(Tensor x) -> Tensor"

boxes:
  custom_op_schema: "torchvision::boxes(Tensor x) -> Tensor"

described.vec:
  only_shared_layer: true
"""


def test_takes_the_base_names_of_pytorch_operators():
    assert gaudi.kernels(SOURCE) == {"frob", "frob_", "boxes"}


def test_refuses_another_layout():
    with pytest.raises(SystemExit):
        gaudi.kernels("operators:\n  - frob\n")
