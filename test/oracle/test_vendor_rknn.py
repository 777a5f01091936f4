import pytest

from utils.agreement.oracles import NoAnswer, Refused
from utils.agreement.oracles.rknn import judge
from utils.vendors import rknn

DOCUMENT = """
## ONNX OPs supported by the toolkit

| **Operators** | **Remarks**   |
| ------------- | ------------- |
| Acos          | Not Supported |
| Add           |               |
| GRU           | batchsize: 1  |

## Pytorch OPs supported by the toolkit

| Threshold | Not Supported |
"""


def log(*layers):
    rows = [("InputOperator", "CPU"), *layers, ("OutputOperator", "CPU")]
    return "".join(
        f"D RKNN: [10:00:00.000] {n}   {op}  FLOAT16  {device}  (1,8)  (1,8)  0/0/0  0  {op}:y  \n"
        for n, (op, device) in enumerate(rows)
    )


def test_reads_only_the_onnx_section():
    assert rknn.remarks(DOCUMENT) == {"Acos": "Not Supported", "Add": "", "GRU": "batchsize: 1"}


def test_only_inputs_and_outputs_may_be_on_the_cpu():
    judge("", log(("Conv", "NPU")))
    with pytest.raises(Refused, match="^on the CPU: Sin:y, Reshape:y$"):
        judge("", log(("Conv", "NPU"), ("Sin", "CPU"), ("Reshape", "CPU")))


def test_an_error_in_a_build_that_succeeds_is_a_refusal():
    with pytest.raises(Refused, match="^too wide$"):
        judge("", log(("Conv", "NPU")) + "E RKNN: [10:00:00.001] too wide\n")


def test_a_log_of_another_form_is_no_pass():
    with pytest.raises(NoAnswer):
        judge("", "I rknn building done.\n")
