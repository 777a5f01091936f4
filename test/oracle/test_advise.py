"""`advise`, against figures worked out on paper and against published runs."""

import math
from pathlib import Path

import networks
import numpy as np
import onnx
import pytest
from networks import Network
from onnx import TensorProto, helper, numpy_helper
from programs import tidy, write

EXAMPLES = Path(__file__).parents[2] / "examples"
# Round figures: 1 GB usable in 10/9, 100 GB/s, 1 Top/s in float32 and 4 in bfloat16.
CHIP = """
extends = "generic-static"
[hardware]
memory-gb.value = 1.1111111112
bandwidth-gb-s.value = 100
cache-mb.value = 0
teraops.float32.value = 1
teraops.bfloat16.value = 4
matrix-tile.value = 128
[price]
dollars-per-hour = 2
spot = 0.5
"""


@pytest.fixture
def advise(tmp_path):
    (tmp_path / "chip.toml").write_text(CHIP)

    def run(model, *options):
        if isinstance(model, str):
            model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {model}')
        path = [write(model, tmp_path / "m.onnx")] if model else []
        result = tidy("advise", *path, "--format=json", *options, cwd=tmp_path)
        assert result.code == 0, result.output
        report = result.json()
        return report | {"on": {row["target"]: row for row in report["targets"]}}

    return run


def on_chip(advise, model, *options):
    return advise(model, "--target=chip.toml", *options)["on"]["chip"]


def test_resnet50(advise):
    """torchvision gives 25,557,032 parameters, and PyTorch's FlopCounterMode these operations."""
    workload = advise(networks.resnet50(), "--dim=batch=1")["workload"]
    folded_scales = 26_560
    assert workload["parameters"] == 25_557_032 - folded_scales
    assert workload["flops"] == 8_178_368_512
    # The first residual sum has two operands and a result of 256 x 56 x 56.
    assert workload["memory"]["peak_activations"] == 3 * 256 * 56 * 56 * 4
    assert workload["complete"]


def test_an_embedding_is_held_whole_and_read_in_part(advise):
    workload = advise(networks.bert_base(), "--dim=batch=2")["workload"]
    assert workload["flops"] == 2 * 12 * 2 * 128 * (12 * 768**2 + 2 * 128 * 768)
    unread = (30522 - 2 * 128) * 768 * 4
    result = 2 * 128 * 768 * 4
    assert workload["bytes_moved"] == workload["memory"]["weights"] - unread + result


PRODUCTS = [
    ("MatMul", [(5, 7), (7,)], {}, 5 * 7),
    ("MatMul", [(7,), (3, 7, 2)], {}, 3 * 7 * 2),
    ("MatMul", [(4, 1, 5, 7), (3, 7, 2)], {}, 4 * 3 * 5 * 7 * 2),
    ("Gemm", [(7, 5), (3, 7)], {"transA": 1, "transB": 1}, 5 * 7 * 3),
    ("Conv", [(2, 6, 9, 9), (4, 3, 3, 3)], {"group": 2, "strides": [2, 2]}, 2 * 4 * 4 * 4 * 27),
    ("ConvTranspose", [(1, 6, 5), (6, 2, 3)], {"strides": [2]}, 5 * 6 * 2 * 3),
    ("Einsum", [(2, 3, 5), (2, 5, 7)], {"equation": "bij,bjk->bik"}, 2 * 3 * 5 * 7),
    ("Einsum", [(2, 3, 5), (2, 7, 5)], {"equation": "...qd,...kd"}, 2 * 3 * 5 * 7),
    ("Einsum", [(3,), (5,)], {"equation": "i,j->ij"}, 0),
    ("LSTM", [(9, 2, 5), (1, 12, 5), (1, 12, 3)], {"hidden_size": 3}, 9 * 2 * 12 * (5 + 3)),
    ("Attention", [(2, 4, 3, 8), (2, 2, 5, 8), (2, 2, 5, 6)], {}, 2 * 4 * 3 * 5 * (8 + 6)),
    # Query i sees i + 1 keys.
    ("Attention", [(1, 1, 4, 8)] * 3, {"is_causal": 1}, (1 + 2 + 3 + 4) * (8 + 8)),
]


@pytest.mark.parametrize(("op", "shapes", "attributes", "multiplications"), PRODUCTS)
def test_operations(advise, op, shapes, attributes, multiplications):
    net = Network()
    net.op(op, *(net.input(*shape) for shape in shapes), **attributes)
    workload = advise(net.model(opset=23), "--target=h100")["workload"]
    assert (workload["flops"], workload["complete"]) == (2 * multiplications, True)


def test_packed_weights_count_as_the_parameters_that_they_hold(advise):
    net = Network()
    operands = net.input(2, 64), net.weight(16, 2, 16, dtype=TensorProto.UINT8), net.weight(32)
    net.op("MatMulNBits", *operands, domain="com.microsoft", K=64, N=16, bits=4, block_size=32)
    workload = advise(net.model(), "--target=h100")["workload"]
    assert (workload["parameters"], workload["flops"]) == (64 * 16, 2 * 2 * 64 * 16)
    assert workload["memory"]["weights"] == 64 * 16 // 2 + 32 * 4


@pytest.mark.parametrize(("indices", "held"), [([0, 1, 2], 3), ([1, 1, 1], 1)])
def test_different_parts_of_a_weight_add_up(advise, indices, held):
    net = Network()
    x, stacked = net.input(1, 100), net.weight(4, 100, 100)
    for index in indices:
        x = net.op("MatMul", x, net.op("Gather", stacked, net.op("Constant", value_int=index)))
    weights = advise(net.model(), "--target=h100")["workload"]["memory"]["weights"]
    assert weights == pytest.approx(held * 40_000, abs=100)


def test_a_window_limits_attention(advise):
    net = Network(TensorProto.FLOAT16)
    lengths = net.input(1, dtype=TensorProto.INT32), net.op("Constant", value_int=6)
    operands = *(net.input(1, 6, 16) for _ in "qkv"), "", "", *lengths
    heads = {"num_heads": 2, "kv_num_heads": 2, "local_window_size": 3}
    net.op("GroupQueryAttention", *operands, domain="com.microsoft", **heads)
    flops = advise(net.model(), "--target=h100")["workload"]["flops"]
    assert flops == pytest.approx(2 * (1 + 2 + 3 + 3 + 3 + 3) * 2 * 16)


def test_a_fleet_is_no_larger_than_fusion_needs(advise):
    net = Network()
    x = net.input(1, 20_000, 8)
    scores = net.op("Softmax", net.op("MatMul", x, net.op("Transpose", x, perm=[0, 2, 1])))
    net.op("MatMul", scores, x)
    row = on_chip(advise, net.model(), "--qps=1")
    assert (row["min_devices"], row["fleet"]["min_devices"]) == (4, 1)
    assert {"kind": "fusion", "devices": 1}.items() <= row["remedies"][0].items()


def test_quantised_weights(advise, tmp_path):
    net = Network()
    weight = net.op("DequantizeLinear", net.weight(64, 64, dtype=TensorProto.INT8), net.weight())
    net.op("MatMul", net.input(3, 64), weight)
    path = write(net.model(), tmp_path / "q.onnx")
    assert "next to nothing to train" in tidy("advise", path, "--training").stderr
    assert "first axis is taken as a batch of 3" in tidy("advise", path).stdout
    row = advise(None, "--parameters=70e9", "--precision=int4")["on"]["h100:tensorrt"]
    assert (row["min_devices"], row["bound"]["dtype"]) == (1, "int8")


def test_dead_nodes_constants_and_views_cost_nothing(advise):
    net = Network()
    x, w = net.input(8, 16), net.weight(16, 16)
    net.op("MatMul", x, net.weight(16, 999))
    net.op("Flatten", net.op("MatMul", net.reshape(x, 2, 4, 16), net.op("Transpose", w)))
    workload = advise(net.model(), "--target=h100")["workload"]
    assert (workload["parameters"], workload["flops"]) == (16 * 16, 2 * 8 * 16 * 16)
    assert workload["memory"]["peak_activations"] == 2 * 8 * 16 * 4


LOOP = """g (float[4, 4] x, int64 given) => (float[4, 4] y) <int64 five = {{5}}> {{
  y = Loop({}, , x) <body = b (int64 i, bool c, float[4, 4] a) => (bool d, float[4, 4] z) {{
    d = Identity(c)
    z = MatMul(a, a) }}> }}"""
BRANCH = """g (float[4, 4] x, bool c) => (float[4, 4] y) { y = If(c) <
  then_branch = t () => (float[4, 4] a) { h = MatMul(x, x) a = MatMul(h, x) },
  else_branch = e () => (float[4, 4] b) { b = MatMul(x, x) }> }"""


@pytest.mark.parametrize(
    ("model", "options", "products", "gaps"),
    [
        (LOOP.format("five"), [], 5, []),
        (LOOP.format("given"), [], 1, ["loop"]),
        (LOOP.format("given"), ["--input-value=given=9"], 9, []),
        (BRANCH, [], 1, ["branch"]),
        (BRANCH, ["--input-value=c=true"], 2, []),
        ("g (float[4] x) => (int64[1, ?] y) { y = NonZero(x) }", [], 0, ["size"]),
    ],
)
def test_what_data_decides_counts_at_its_least(advise, model, options, products, gaps):
    workload = advise(model, *options)["workload"]
    assert workload["flops"] == products * 2 * 4**3
    assert [gap["kind"] for gap in workload.get("gaps", [])] == gaps
    assert workload["complete"] == (not gaps)


def test_an_operator_with_no_cost_is_listed(advise, tmp_path):
    net = Network()
    net.op("Mystery", net.op("Mystery", net.input(4, 4), domain="acme"), domain="acme")
    (gap,) = advise(net.model())["workload"]["gaps"]
    assert gap == {"kind": "operator", "op": "acme.Mystery", "first_node": "t0", "nodes": 2}
    text = tidy("advise", tmp_path / "m.onnx").stdout
    assert "totals are incomplete" in text and "acme.Mystery has no cost model" in text


@pytest.mark.parametrize("storage", ["raw", "typed", "external"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_sparsity_is_sampled(advise, tmp_path, storage, dtype):
    side = 1000 if storage != "typed" else 100
    values = np.where(np.random.default_rng(0).random((side, side)) < 0.3, -0.0, 1).astype(dtype)
    net = Network(helper.np_dtype_to_tensor_dtype(values.dtype))
    net.op("MatMul", net.input(1, side), net.weight(side, side))
    if storage == "external":
        (tmp_path / "absent.data").write_bytes(values.tobytes())
    elif storage == "raw":
        net.weights = [numpy_helper.from_array(values, "w0")]
    else:
        net.weights = [helper.make_tensor("w0", net.dtype, values.shape, values.flatten())]
    workload = advise(net.model(), "--target=h100")["workload"]
    assert workload["sparsity"] == pytest.approx(0.3, abs=0.015)
    assert 10_000 <= workload["sparsity_sample"] < 100_000


def test_sparsity_is_unknown_without_the_weights(advise):
    workload = advise(networks.stack(64, 1), "--dim=batch=1")["workload"]
    assert "sparsity" not in workload and "absent.data" in workload["sparsity_unknown"]


@pytest.mark.parametrize(("batch", "limit"), [(1, "bandwidth"), (1000, "compute")])
def test_the_roofline(advise, batch, limit):
    row = on_chip(advise, networks.stack(5000, 4), f"--dim=batch={batch}", "--qps=1e5")
    compute, memory = 2e8 * batch / 1e12, (4e8 + 4 * 5000 * batch) / 100e9
    seconds = max(compute, memory)
    assert row["bound"] == pytest.approx(
        {
            "min_latency_seconds": seconds,
            "max_queries_per_second": batch / seconds,
            "limit": limit,
            "compute_seconds": compute,
            "memory_seconds": memory,
            "dtype": "float32",
            "min_dollars_per_million_queries": 2 / 3600 * seconds / batch * 1e6,
        }
    )
    devices = math.ceil(1e5 * seconds / batch)
    assert row["fleet"]["min_devices"] == devices
    assert row["fleet"]["min_dollars_per_hour"] == 2 * devices
    assert row["fleet"]["min_devices_at_any_batch"] == 20


def test_precision_and_tiles(advise):
    row = on_chip(advise, networks.stack(192, 2), "--dim=batch=128", "--precision=bfloat16")
    assert row["memory"]["weights"] == 2 * 192**2 * 2
    assert row["bound"]["compute_seconds"] == pytest.approx(2 * 2 * 128 * 192**2 / 4e12)
    assert row["tile_waste"] == pytest.approx(1 - 192 / 256)


@pytest.mark.parametrize(
    ("options", "width", "state"),
    [([], 4, 8), (["--optimizer=sgd"], 4, 0), (["--precision=bfloat16"], 2, 12)],
)
def test_training(advise, options, width, state):
    workload = advise(networks.stack(100, 3), "--dim=batch=10", "--training", *options)["workload"]
    # The input needs no gradient, so the first layer's backward pass is one product.
    assert workload["flops"] == (3 + 5) * 2 * 10 * 100**2
    memory = workload["memory"]
    assert memory["gradients"] == memory["weights"] == 30_000 * width
    assert memory["optimizer_state"] == 30_000 * state
    # The input, and the result of each Relu.
    assert memory["kept_activations"] == 4 * 10 * 100 * width


def test_each_remedy_does_what_it_says(advise):
    model = networks.stack(1000, 40)
    row = on_chip(advise, model, "--dim=batch=4096", "--training")
    remedies = {each["kind"]: each for each in row["remedies"]}
    assert row["min_devices"] == 2 == remedies["sharding"]["devices"]
    assert remedies["checkpointing"]["devices"] == 1
    batch = remedies["batch"]["batch"]
    assert remedies["batch"]["accumulation_steps"] == math.ceil(4096 / batch)
    for size, devices in [(batch, 1), (batch + 1, 2)]:
        assert on_chip(advise, model, f"--dim=batch={size}", "--training")["min_devices"] == devices

    large = networks.stack(10_000, 4)
    row = on_chip(advise, large, "--dim=batch=1")
    assert [each["kind"] for each in row["remedies"]] == ["bfloat16", "sharding"]
    assert on_chip(advise, large, "--dim=batch=1", "--precision=bfloat16")["min_devices"] == 1


@pytest.mark.parametrize(
    ("inputs", "options", "batch"),
    [
        ([(8, 4)], [], 8),
        ([(8, 4)], ["--batch=2"], 2),
        ([(8, 4), (1, 4)], [], 1),
        ([("seq", 4)], ["--dim=seq=8"], 1),
        ([("seq", "batch_size")], ["--dim=seq=8", "--dim=batch_size=3"], 3),
    ],
)
def test_the_queries_in_a_call(advise, inputs, options, batch):
    net = Network()
    net.op("Sum", *(net.input(*shape) for shape in inputs))
    assert advise(net.model(), "--target=h100", *options)["question"]["batch"] == batch


def test_the_coarse_answer(advise):
    report = advise(None, "--parameters=175e9", "--sparsity=0.3", "--qps=5000")
    assert (report["workload"]["flops"], report["workload"]["sparsity"]) == (350e9, 0.3)
    assert not report["workload"]["complete"]
    assert {row["verdict"] for row in report["targets"]} == {"unknown"}
    h100 = report["on"]["h100:tensorrt"]
    assert (h100["min_devices"], h100["bound"]["limit"]) == (5, "bandwidth")
    costs = [report["on"][name]["fleet"]["min_dollars_per_hour"] for name in report["ranking"]]
    assert len(costs) > 5 and costs == sorted(costs)


def test_blockers_count_before_speed(advise, tmp_path):
    slow = CHIP.replace("generic-static", "xeon:onnxruntime").replace("= 100", "= 1")
    (tmp_path / "slow.toml").write_text(slow)
    model = """g (float[64, 64] x) => (float[?] y) { h = MatMul(x, x) y = Unique(h) }"""
    report = advise(model, "--target=chip.toml,slow.toml")
    assert report["ranking"] == ["slow", "chip"]
    assert "has a worse verdict than slow" in report["on"]["chip"]["reason"]
    clean = advise(networks.stack(64, 1), "--dim=batch=1", "--target=slow.toml,chip.toml")
    assert clean["ranking"] == ["chip", "slow"]


def test_a_missing_figure_never_ranks(advise):
    report = advise(networks.resnet50(), "--dim=batch=1", "--qps=1000")
    for row in report["targets"]:
        assert ("rank" in row) == (row["target"] in report["ranking"]) == ("unknown" not in row)
        assert "rank" not in row or {"min_devices", "bound", "price"} <= row.keys()
    assert report["on"]["tpu-ironwood:jax"]["unknown"] == ["price"]
    assert report["on"]["inferentia:neuron"]["unknown"] == ["cache size"]
    assert "min_devices" not in report["on"]["xeon:onnxruntime"]
    for row in report["targets"]:
        assert "price" not in row or (row["price"]["date"] and row["price"]["ref"])


@pytest.mark.parametrize(
    "model",
    [
        "masked_mean.onnxtxt --dim=seq=16",
        "greedy_decoder.onnxtxt",
        "cached_attention.onnxtxt --dim=past=3 --dim=seq=1 --dim=total=4",
    ],
)
def test_blockers_and_fixes_agree_with_check_on_each_target(model):
    name, *pins = model.split()
    arguments = EXAMPLES / name, *pins, "--format=json"
    for row in tidy("advise", *arguments).json()["targets"]:
        alone = tidy("check", *arguments, "--target", row["target"]).json()
        blockers = [each for each in alone["findings"] if each["severity"] != "note"]
        fixable = [each for each in blockers if each.get("fix", {}).get("safety") == "safe"]
        verdict = alone["files"][0]["verdicts"][row["target"]]
        # Where `check` gives its trial up, the count is not known.
        is_known = all(each["fix"].get("tried", True) for each in fixable)
        expected = verdict, len(blockers), len(fixable) if is_known else None
        assert (row["verdict"], row["blockers"], row.get("fixable")) == expected, row["target"]


OWN_PRICES = """
[prices]
plan = "reserved"
discounts.reserved = 0.25
chips.a100 = { dollars-per-hour = 3, reserved = 1 }
chips.h100 = { dollars-per-hour = 4 }
"""


@pytest.mark.parametrize(
    ("settings", "options", "dollars"),
    [
        ("", ["--target=chip.toml"], 2),
        ("", ["--target=chip.toml", "--plan=spot"], 0.5),
        ("", ["--target=chip.toml", "--plan=reserved"], None),
        ("", ["--target=chip.toml", "--plan=spot", "--discount=0.6"], 0.8),
        ("", ["--target=tpu-ironwood", "--price=tpu-ironwood=9", "--plan=spot"], 9),
        (OWN_PRICES, ["--target=a100"], 1),
        (OWN_PRICES, ["--target=h100"], 3),
        (OWN_PRICES, ["--target=h100", "--plan=on-demand"], 4),
    ],
)
def test_prices(advise, tmp_path, settings, options, dollars):
    (tmp_path / "tensor-tidy.toml").write_text(settings)
    (row,) = advise(None, "--parameters=1e6", *options)["targets"]
    assert row.get("price", {}).get("dollars_per_chip_hour") == pytest.approx(dollars)


# docs/advise.md has the sources. The throughput is that of the whole chip.
PUBLISHED = [
    (networks.resnet50, "a100", 1, 256, "float16 --training", 2470),
    (networks.resnet50, "v100", 1, 256, "float32", 1261),
    (networks.resnet50, "v100", 1, 256, "float16", 3382),
    (networks.resnet50, "inferentia", 4, 10, "float16", 2207),
    (networks.resnet50, "inferentia2", 2, 8, "bfloat16", 4393),
    (networks.bert_base, "inferentia", 4, 6, "bfloat16", 1181),
    (networks.bert_base, "inferentia2", 2, 1, "bfloat16", 1998),
]


@pytest.mark.parametrize(("network", "chip", "devices", "batch", "mode", "measured"), PUBLISHED)
def test_no_published_run_beats_its_bound(advise, network, chip, devices, batch, mode, measured):
    options = f"--target={chip} --dim=batch={batch} --precision={mode}".split()
    (row,) = advise(network(), *options)["targets"]
    bound = devices * row["bound"]["max_queries_per_second"]
    assert row["min_devices"] == 1
    assert measured < bound < 10 * measured


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.onnx", "add, with your own numbers: --dim batch=1"),
        ("m.onnx --dim=btach=1", "did you mean `batch`"),
        ("cycle.onnxtxt", "the model is invalid"),
        ("absent.onnx", "absent.onnx"),
        ("m.onnx --dim=batch=1 -o m.onnx", "would overwrite the input m.onnx"),
        ("", "give a model, or its size"),
        ("m.onnx --parameters=1", "not both"),
        ("m.onnx --sparsity=0.5", "a model has its own"),
        ("--parameters=7e9 --dim=batch=1", "needs a model"),
        ("--parameters=7B", "`--parameters` takes a whole number"),
        ("--parameters=nan", "`--parameters` takes a whole number"),
        ("--parameters=1e9 --qps=inf", "`--qps` takes a number"),
        ("--parameters=1e9 --qps=0", "`--qps` takes a number"),
        ("--parameters=1e9 --batch=1.5", "`--batch` takes a whole number"),
        ("--parameters=1e9 --sparsity=30", "`--sparsity` takes a share"),
        ("--parameters=1e9 --discount=1", "`--discount` takes a share"),
        ("--parameters=1e9 --precision=bfloat", "did you mean `bfloat16`"),
        ("--parameters=1e9 --precision=int8 --training", "that is a float"),
        ("--parameters=1e9 --optimizer=sgd", "needs `--training`"),
        ("--parameters=1e9 --price=h100", "CHIP=DOLLARS"),
        ("--parameters=1e9 --price=h1000=2", "did you mean `h100`"),
        ("--parameters=1e9 --config=bad.toml", "bad.toml:1: expected a share"),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    write(networks.stack(8, 1), tmp_path / "m.onnx")
    (tmp_path / "bad.toml").write_text("prices.discounts.spot = 70")
    (tmp_path / "cycle.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["" : 18]> g (float[1] x) => (float[1] y) { y = Add(x, y) }'
    )
    result = tidy("advise", *arguments.split(), cwd=tmp_path)
    assert (result.code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize("size", [0, 1, 2**31])
def test_extreme_sizes_give_numbers(tmp_path, size, form):
    net = Network()
    net.op("MatMul", net.input(size, size), net.weight(size, size))
    model = write(net.model(), tmp_path / "m.onnx")
    result = tidy("advise", model, "--format", form, "--qps=1e15", "--training")
    assert result.code == 0, result.output
    assert not {"nan", "inf", "-nan"} & set(result.stdout.replace('"', " ").split())
