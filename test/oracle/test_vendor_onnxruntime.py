import tomllib

from utils.vendors import onnxruntime as vendor
from utils.vendors.onnxruntime import CPU, CUDA, Runtime, Schema, Variable

PAGE = f"""
## Operators implemented by {CPU}
|**Operator Domain:** *ai.onnx*||||
|Abs|*in* X:**T**|13+|**T** = tensor(float), tensor(int8)|
|||[6, 12]|**T** = tensor(float)|
|Neg|*in* X:**T**|6+|**T** = tensor(float)|

## Operators implemented by {CUDA}
|**Operator Domain:** *ai.onnx*||||
|Abs|*in* X:**T**|[6, 13]|**T** = tensor(float)|
"""
TYPES = ("float16", "float32", "int8")
SCHEMAS = [
    Schema(name, "", version, (Variable(("T",), "in0", TYPES, True, False),))
    for name, version in [("Abs", 6), ("Abs", 13), ("Neg", 6), ("Neg", 13)]
]


def table_for(providers):
    kernels = vendor.read_page(PAGE, CPU) + vendor.read_page(PAGE, CUDA)
    table = vendor.build("made-up", Runtime(SCHEMAS, kernels, providers), "page")
    return tomllib.loads("\n".join(table.sections))


def test_float16_is_cast_and_an_open_range_is_one_version():
    both, newer = table_for([CPU])["constraint"]
    assert (both["ops"], both["versions"]) == (["Abs", "Neg"], [1, 12])
    assert both["dtypes"] == {"in0": ["float16", "float32"]}
    assert (newer["ops"], newer["versions"], newer["effect"]) == (["Neg"], [13, 28], "refuses")


def test_what_only_the_cpu_runs_falls_back():
    table = table_for([CUDA, CPU])
    assert [each["names"] for each in table["operators"]["list"]] == [["Abs"], ["Neg"]]
    falling = [each for each in table["constraint"] if "effect" not in each]
    assert [each["dtypes"] for each in falling] == [{"in0": ["float32"]}] * 2
