"""`advise` on language models, against figures on paper and against published runs."""

import json
import math
import os
import struct
from pathlib import Path

import networks
import pytest
from networks import Network
from onnx import TensorProto
from programs import tidy, write

EXAMPLES = Path(__file__).parents[2] / "examples"
# Round figures: 1 GB usable in 10/9, 100 GB/s, 4 Top/s in bfloat16.
CHIP = """
extends = "generic-static"
[hardware]
memory-gb.value = 1.1111111112
bandwidth-gb-s.value = 100
cache-mb.value = 0
teraops.float32.value = 1
teraops.bfloat16.value = 4
teraops.int8.value = 8
[price]
dollars-per-hour = 2
"""


def sizes(kind, layers, width, ffn, heads, kv_heads, vocabulary, **more):
    return {
        "model_type": kind,
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": ffn,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocabulary,
        "torch_dtype": "bfloat16",
    } | more


LLAMA_8B = sizes("llama", 32, 4096, 14336, 32, 8, 128256)
LLAMA_70B = sizes("llama", 80, 8192, 28672, 64, 8, 128256)
LLAMA_3B = sizes("llama", 28, 3072, 8192, 24, 8, 128256, tie_word_embeddings=True)
TINY_LLAMA = sizes("llama", 22, 2048, 5632, 32, 4, 32000)
MIXTRAL = sizes(
    "mixtral", 32, 4096, 14336, 32, 8, 32000, num_local_experts=8, num_experts_per_tok=2
)
GPT_J = {"model_type": "gptj", "n_layer": 28, "n_embd": 4096, "n_head": 16, "vocab_size": 50400}
DEEPSEEK = sizes(
    "deepseek_v3",
    61,
    7168,
    18432,
    128,
    128,
    129280,
    moe_intermediate_size=2048,
    num_experts_per_tok=8,
)
GPT_OSS = sizes(
    "gpt_oss", 24, 2880, 2880, 64, 8, 201088, num_local_experts=32, num_experts_per_tok=4
)
# 4 layers of 9 million weights, and a cache of 4000 elements for each token.
SMALL = sizes("llama", 4, 1000, 2000, 10, 5, 5000)
LAYER_MATRICES = 4 * (3 + 6) * 1000**2
HEAD = 5000 * 1000
NORMS = 9 * 1000


def header_of(tensors):
    text = json.dumps(
        {name: {"dtype": dtype, "shape": shape} for name, (dtype, *shape) in tensors.items()}
    ).encode()
    return struct.pack("<Q", len(text)) + text


def small_tensors(
    linear=lambda name, outputs, inputs: {f"{name}.weight": ("BF16", outputs, inputs)},
):
    tensors = {
        "model.embed_tokens.weight": ("BF16", 5000, 1000),
        "lm_head.weight": ("BF16", 5000, 1000),
    }
    tensors["model.norm.weight"] = "BF16", 1000
    matrices = {"q": (1000, 1000), "k": (500, 1000), "v": (500, 1000), "o": (1000, 1000)}
    matrices |= {"gate": (2000, 1000), "up": (2000, 1000), "down": (1000, 2000)}
    for layer in range(4):
        tensors |= {
            f"model.layers.{layer}.{name}.weight": ("BF16", 1000) for name in ("before", "after")
        }
        for name, shape in matrices.items():
            tensors |= linear(f"model.layers.{layer}.{name}_proj", *shape)
    return tensors


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "chip.toml").write_text(CHIP)
    (tmp_path / "my model").mkdir()
    return tmp_path / "my model"


@pytest.fixture
def advise(folder):
    def run(model, options="", target="chip.toml"):
        if isinstance(model, dict):
            (folder / "config.json").write_text(json.dumps(model))
        path = [folder] if isinstance(model, dict) else [model] if model else []
        result = tidy(
            "advise",
            *path,
            "--format=json",
            f"--target={target}",
            *options.split(),
            cwd=folder.parent,
        )
        assert result.code == 0, result.output
        report = result.json()
        return report | report["targets"][0] | {"cache": report["workload"]["memory"].get("cache")}

    return run


# As `transformers` counts them on the meta device.
@pytest.mark.parametrize(
    ("config", "parameters"),
    [
        (LLAMA_8B, 8_030_261_248),
        (LLAMA_3B, 3_212_749_824),
        (MIXTRAL, 46_702_792_704),
        (GPT_J, 6_050_882_784),
        (DEEPSEEK, 671_026_404_352),
        (GPT_OSS, 20_914_757_184),
        (
            {"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50257},
            124_439_808,
        ),
    ],
)
def test_parameters(advise, config, parameters):
    assert advise(config)["workload"]["parameters"] == parameters


def test_a_language_model_within_another_has_its_type_s_defaults(advise):
    inner = {
        "model_type": "gemma3_text",
        "hidden_size": 2560,
        "intermediate_size": 10240,
        "num_hidden_layers": 34,
    }
    workload = advise({"model_type": "gemma3", "text_config": inner, "torch_dtype": "bfloat16"})[
        "workload"
    ]
    assert workload["parameters"] == 3_880_263_168
    assert "only the language model" in workload["omissions"][0]


@pytest.mark.parametrize("batch", [1, 50])
def test_the_bounds_on_paper(advise, batch):
    row = advise(SMALL, f"--prompt=1000 --generate=101 --batch={batch}")
    weights = 2 * (LAYER_MATRICES + HEAD + NORMS)
    # A pair of tokens takes 4000 operations in each layer.
    prompt = 2 * 1000 * LAYER_MATRICES + 2 * HEAD + 16_000 * 1000 * 1001 / 2
    step = (weights + batch * 8000 * 1050.5) / 100e9
    compute = batch * (prompt + 100 * (2 * (LAYER_MATRICES + HEAD) + 16_000 * 1050.5)) / 4e12
    latency = max(compute, prompt / 4e12 + 100 * step)
    assert row["cache"] == batch * 8000 * 1101
    assert row["memory"]["total"] == weights + 2 * HEAD + row["cache"]
    expected = {
        "min_first_token_seconds": prompt / 4e12,
        "min_next_token_seconds": step,
        "max_tokens_per_second_per_query": 1 / step,
        "min_latency_seconds": latency,
        "max_tokens_per_second": batch * 101 / latency,
        "largest_batch": (1e9 - weights - 2 * HEAD) // (8000 * 1050.5),
    }
    assert {key: row["bound"][key] for key in expected} == pytest.approx(expected)


def test_a_cache_that_does_not_fit_takes_more_devices(advise):
    row = advise(SMALL, "--prompt=900 --generate=100 --batch=200")
    (batch,) = (each["batch"] for each in row["remedies"] if each["kind"] == "batch")
    devices = [
        advise(SMALL, f"--prompt=900 --generate=100 --batch={each}")["min_devices"]
        for each in (batch, batch + 1)
    ]
    assert (row["min_devices"], devices) == (2, [1, 2])


LAYER_TYPES = ["sliding_attention"] * 3 + ["full_attention"]


@pytest.mark.parametrize(
    ("changes", "options", "elements"),
    [
        ({"num_key_value_heads": None}, "", 4 * 2000 * 1000),
        ({"head_dim": 64}, "", 4 * 640 * 1000),
        ({}, "--cache-precision=int8", 4 * 1000 * 1000 / 2),
        ({"model_type": "mistral", "sliding_window": 100}, "", 4 * 1000 * 100),
        ({"model_type": "mistral", "sliding_window": None}, "", 4 * 1000 * 1000),
        (
            {"model_type": "qwen2", "sliding_window": 100, "use_sliding_window": False},
            "",
            4 * 1000 * 1000,
        ),
        (
            {"model_type": "gemma2", "sliding_window": 100, "head_dim": 100},
            "",
            1000 * (2 * 100 + 2 * 1000),
        ),
        (
            {"model_type": "olmo3", "sliding_window": 100, "layer_types": LAYER_TYPES},
            "",
            1000 * (300 + 1000),
        ),
        (DEEPSEEK, "", 61 * 576 * 1000),
        # One layer attends. Three keep a state for each head, and a convolution's last inputs.
        ({"model_type": "qwen3_5_text"}, "", 2560 * 1000 + 3 * (32 * 128 * 128 + 3 * 8192)),
    ],
)
def test_the_cache(advise, changes, options, elements):
    assert (
        advise(SMALL | changes, f"--prompt=900 --generate=100 {options}")["cache"] == 2 * elements
    )


def test_a_step_reads_only_one_token_s_experts(advise):
    workload = advise(MIXTRAL, "--batch=64")["workload"]
    unused = 32 * 6 * 3 * 4096 * 14336 + 32000 * 4096
    assert workload["active_parameters"] == workload["parameters"] - unused
    assert workload["step_weight_bytes"] == 2 * workload["active_parameters"]


@pytest.mark.parametrize(
    ("settings", "bits"),
    [
        ({"quant_method": "awq", "bits": 4}, 4),
        ({"quant_method": "fp8"}, 8),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, 4),
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {"a": {"weights": {"num_bits": 3}}},
            },
            3,
        ),
    ],
)
def test_quantised_layers(advise, settings, bits):
    workload = advise(SMALL | {"quantization_config": settings})["workload"]
    assert workload["memory"]["weights"] == LAYER_MATRICES * bits / 8 + 2 * (2 * HEAD + NORMS)


def test_headers_agree_with_the_configuration(advise, folder):
    alone = advise(SMALL)
    tensors = small_tensors() | {
        "model.layers.4.ahead.weight": ("BF16", 99, 99),
        "model.inv_freq": ("F32", 50),
    }
    (folder / "model.safetensors").write_bytes(header_of(tensors))
    stored = advise(SMALL)
    assert stored["workload"]["counted_from"] == "the safetensors headers"
    assert (stored["workload"]["parameters"], stored["bound"]) == (
        alone["workload"]["parameters"],
        alone["bound"],
    )
    tied = advise(SMALL | {"tie_word_embeddings": True})
    assert tied["workload"]["parameters"] == alone["workload"]["parameters"] - HEAD
    assert tied["bound"]["min_next_token_seconds"] == alone["bound"]["min_next_token_seconds"]


def test_packed_weights_and_their_scales(advise, folder):
    def packed(name, outputs, inputs):
        return {
            f"{name}.qweight": ("I32", inputs // 8, outputs),
            f"{name}.scales": ("F16", inputs // 100, outputs),
        }

    (folder / "model.safetensors").write_bytes(header_of(small_tensors(packed)))
    workload = advise(SMALL | {"quantization_config": {"quant_method": "gptq", "bits": 4}})[
        "workload"
    ]
    assert workload["parameters"] == LAYER_MATRICES + 2 * HEAD + NORMS
    assert workload["memory"]["weights"] == LAYER_MATRICES * 0.52 + 2 * (2 * HEAD + NORMS)


def test_shards_behind_links(advise, folder, tmp_path):
    tensors = list(small_tensors().items())
    shards = {"a.safetensors": dict(tensors[:9]), "b.safetensors": dict(tensors[9:])}
    places = {tensor: name for name, part in shards.items() for tensor in part}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "adapter_model.safetensors").write_text("not read")
    for name, part in shards.items():
        assert f"`{name}` is not downloaded" in advise(SMALL)["workload"]["counted_from"]
        (folder / name).symlink_to(tmp_path / name)
        (tmp_path / name).write_bytes(header_of(part))
    workload = advise(SMALL)["workload"]
    assert (workload["counted_from"], workload["parameters"]) == (
        "the safetensors headers",
        46_009_000,
    )
    (tmp_path / "b.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "`b.safetensors` is not downloaded" in advise(SMALL)["workload"]["counted_from"]


def test_an_unknown_type_has_no_cache_that_is_guessed(advise, folder):
    (folder / "model.safetensors").write_bytes(header_of(small_tensors()))
    row = advise(SMALL | {"model_type": "novel", "state_size": 16})
    assert (row["workload"]["parameters"], row["cache"]) == (46_009_000, None)
    assert "the cache are unknown" in row["workload"]["omissions"][-1]


def test_a_rate_that_is_not_published_gives_a_bound_and_no_rank(advise):
    same_width, narrower = (advise(LLAMA_8B, "", chip) for chip in ("intel-npu", "hexagon"))
    assert (same_width["bound"]["dtype"], same_width["rank"]) == ("float16", 1)
    assert (narrower["bound"]["dtype"], narrower["unknown"]) == ("int8", ["16-bit float rate"])


def test_a_file_from_windows(advise, folder):
    (folder / "config.json").write_bytes(
        json.dumps(SMALL, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert advise(folder / "config.json")["workload"]["parameters"] == 46_009_000


def test_training_from_a_folder(advise):
    workload = advise(SMALL, "--training --prompt=100 --batch=2")["workload"]
    assert workload["flops"] == 3 * 2 * (2 * 100 * (LAYER_MATRICES + HEAD) + 16_000 * 5050)
    assert workload["memory"]["total"] == 16 * 46_009_000


def devices_by_trial(advise, model, options, batches):
    fleets = [advise(model, f"{options} --batch={batch}").get("fleet") for batch in batches]
    return min(fleet["min_devices"] for fleet in fleets if fleet)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (None, "--parameters=1e9 --qps=5000"),
        (None, "--parameters=1e9 --qps=5000 --max-latency=1ms"),
        (SMALL, "--prompt=100 --generate=4000 --qps=30"),
        (SMALL, "--prompt=100 --generate=400 --qps=300 --max-latency=20ms"),
    ],
)
def test_no_fixed_batch_has_a_smaller_fleet(advise, model, options):
    fleet = advise(model, options)["fleet"]
    best = devices_by_trial(
        advise, model, options, [fleet["batch"], *(2**power for power in range(13))]
    )
    assert fleet["min_devices"] <= best <= 1.05 * fleet["min_devices"]
    assert fleet["min_devices"] < devices_by_trial(advise, model, options, [1]) / 2


def test_a_limit_on_latency_costs_devices(advise):
    def fleet(options):
        return advise(None, f"--parameters=175e9 --qps=5000 {options}", "h100")["fleet"]

    assert (fleet("")["min_devices"], fleet("")["batch"]) == (5, 105)
    assert fleet("--batch=1")["min_devices"] == math.ceil(5000 * 350e9 / 3350e9)
    assert fleet("--max-latency=10ms")["min_devices"] == math.ceil(350e9 / 3350e9 / 0.01)


def test_a_limit_that_no_fleet_meets(advise):
    row = advise(LLAMA_8B, "--generate=1000 --qps=1 --max-latency=10ms", "h100")
    assert "fleet" not in row and "rank" not in row
    assert "on any number of devices a query takes at least 65 ms" in row["reason"]


def test_a_graph_s_free_batch(advise, tmp_path):
    model = write(networks.stack(5000, 4), tmp_path / "m.onnx")
    free, fixed = (advise(model, f"--qps=1e5 {pin}") for pin in ("", "--dim=batch=1"))
    assert (free["fleet"]["min_devices"], fixed["fleet"]["min_devices"]) == (20, 401)
    at_that_batch = advise(model, f"--qps=1e5 --dim=batch={free['fleet']['batch']}")
    assert at_that_batch["fleet"]["min_devices"] == 21


def decoder(**window):
    net = Network(TensorProto.FLOAT16)
    tokens = net.input("batch", "seq", dtype=TensorProto.INT64)
    caches = [net.input("batch", 2, "past", 32) for _ in "kv"]
    x = net.op("Gather", net.weight(100, 64), tokens)
    lengths = net.input("batch", dtype=TensorProto.INT32), net.op("Constant", value_int=1)
    operands = *(net.op("MatMul", x, net.weight(64, 64)) for _ in "qkv"), *caches, *lengths
    net.op(
        "GroupQueryAttention",
        *operands,
        domain="com.microsoft",
        num_heads=2,
        kv_num_heads=2,
        **window,
    )
    model = net.model()
    for name in "keys", "values":
        model.graph.node[-1].output.append(name)
        model.graph.output.add(name=name)
    return model


@pytest.mark.parametrize(("window", "read"), [({}, 1049.5), ({"local_window_size": 10}, 10)])
def test_generating_with_a_graph(advise, tmp_path, window, read):
    model = write(decoder(**window), tmp_path / "m.onnx")
    row = advise(model, "--prompt=1000 --generate=101 --batch=3 --precision=bfloat16")
    assert row["cache"] == 3 * 1101 * 128 * 2
    step = 2 * (3 * 64 * 64 + 64 + 3 * read * 128) / 100e9
    assert row["bound"]["min_next_token_seconds"] == pytest.approx(step, rel=0.001)


def test_a_runtime_s_own_operators_need_a_list(tmp_path):
    model = write(decoder(), tmp_path / "m.onnx")
    targets = "--target=h100:cuda-graphs,h100:tensorrt,h100:onnxruntime"
    report = tidy("advise", model, "--prompt=8", targets, "--format=json").json()
    assert report["ranking"][0] == "h100:onnxruntime"
    assert report["targets"][0]["unknown"] == ["operator list"]


@pytest.mark.parametrize(("layers", "seconds"), [(50, 50 * 2**20 / 3350e9), (1, 2**20 / 3350e9)])
def test_weights_that_fit_the_chip_s_cache_take_time(advise, tmp_path, layers, seconds):
    row = advise(write(networks.stack(512, layers), tmp_path / "m.onnx"), "--dim=batch=1", "h100")
    assert row["bound"]["min_latency_seconds"] == pytest.approx(seconds, rel=0.01)


def test_a_cache_saves_what_the_chain_allows(advise, tmp_path):
    row = advise(write(networks.stack(2048, 4), tmp_path / "m.onnx"), "--dim=batch=1", "h100")
    assert row["bound"]["min_latency_seconds"] == pytest.approx(4e-6)


# docs/advise-llms.md has the sources. Tokens a second under full load, on so many chips.
THROUGHPUTS = [
    (LLAMA_8B, "h100", 1, "128 128 float8", 27_400),
    (GPT_J, "h100", 1, "128 4096 float8", 3969),
    (LLAMA_8B, "h100", 1, "128 4096 bfloat16", 5352),
    (LLAMA_8B, "a100", 1, "2048 128 bfloat16", 782),
    (LLAMA_70B, "h200", 8, "128 2048 float8", 19_417),
    (LLAMA_70B, "b200", 1, "1024 8192 float4", 3242),
    (MIXTRAL, "h200", 2, "128 2048 float8", 29_389),
    (DEEPSEEK, "h200", 8, "1024 1024 float8", 8 * 1620),
    (GPT_OSS, "h100", 1, "1024 1024 float8", 11_403),
]


@pytest.mark.parametrize(("model", "chip", "chips", "question", "published"), THROUGHPUTS)
def test_no_published_throughput_beats_its_bound(advise, model, chip, chips, question, published):
    prompt, generate, precision = question.split()

    def fleet(tokens):
        options = f"--prompt={prompt} --generate={generate} --precision={precision}"
        return advise(model, f"{options} --qps={tokens / int(generate)}", chip)["fleet"][
            "min_devices"
        ]

    assert fleet(published) <= chips < fleet(20 * published)


# One query: the seconds to its first token, and its tokens a second.
LATENCIES = [
    (GPT_J, "a100", "--prompt=128 --precision=float16", 0.0125, 111),
    (GPT_J, "h100", "--prompt=128 --precision=float8", 0.0071, 185),
    (TINY_LLAMA, "rk3588", "--prompt=64 --generate=256 --precision=int8", 0.14046, 24.21),
    (LLAMA_3B, "hexagon", "--prompt=128 --precision=int4", 0.075045, 42.77),
]


@pytest.mark.parametrize(("model", "chip", "options", "first", "rate"), LATENCIES)
def test_no_published_latency_beats_its_bound(advise, model, chip, options, first, rate):
    bound = advise(model, options, chip)["bound"]
    assert first / 10 < bound["min_first_token_seconds"] < first
    assert rate < bound["max_tokens_per_second_per_query"] < 5 * rate


def refusal(*arguments):
    result = tidy("advise", *arguments)
    assert (result.code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, "it has no `config.json`"),
        ('{"model_type": ', "`config.json` cannot be read: it is not valid JSON at line 1"),
        ("[" * 100_000, "`config.json` cannot be read: it is nested more than 64 deep"),
        ("[]", "does not hold a JSON object"),
        ("{}", "has no `model_type`"),
        (SMALL | {"hidden_size": -1}, "`hidden_size` in `config.json` must be one whole number"),
        (SMALL | {"hidden_size": "big"}, 'but is "big"'),
        (SMALL | {"intermediate_size": [1, 2]}, "must be one whole number"),
        (SMALL | {"vocab_size": 1e300}, "must be one whole number"),
        (SMALL | {"num_attention_heads": 0}, "needs `num_attention_heads`"),
        (SMALL | {"num_hidden_layers": 10**9}, "more than 100,000 layers"),
        (SMALL | {"layer_types": ["full_attention"]}, "a name for each of the 4 layers"),
        (MIXTRAL | {"num_experts_per_tok": 9}, "more experts than it has"),
        (SMALL | {"quantization_config": {"quant_method": "novel"}}, "how many bits `novel` gives"),
        (SMALL | {"model_type": "novel", "state_size": 16}, "since it sets `state_size`"),
        (SMALL | {"model_type": "novel", "hidden_act": "gelu"}, "`hidden_act` is not `silu`"),
        (MIXTRAL | {"model_type": "novel", "hidden_act": "silu"}, "an unknown type with experts"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "has an encoder and a decoder"),
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "generates no text"),
    ],
)
def test_a_bad_configuration(folder, config, message):
    if config:
        (folder / "config.json").write_text(
            config if isinstance(config, str) else json.dumps(config)
        )
    assert message in refusal(folder)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("model.safetensors", b"", "ends within its header"),
        ("model.safetensors", header_of(small_tensors())[:99], "ends within its header"),
        ("model.safetensors", b"\xff" * 16, "would be over 100 MB"),
        ("model.safetensors", struct.pack("<Q", 2) + b"{]", "not valid JSON"),
        ("model.safetensors", header_of({"w": ("F16", -4)}), "gives `w` an impossible shape"),
        (
            "model.safetensors",
            header_of({"w": ("F16", 2**62, 2**62)}),
            "gives `w` an impossible shape",
        ),
        ("model.safetensors", header_of({"w": ("Q9", 4)}), "no known type"),
        ("model.safetensors", header_of({"w": ("F16", 4, 4)}), "no numbered layers"),
        ("model.safetensors", header_of({"h.0.w": ("I32", 4, 4)}), "holds packed weights"),
        ("model.safetensors", header_of({"h.0.w": ("F16", 4, 4)}), "has 4 layers, but"),
        ("model.safetensors", None, "is not a plain file"),
        ("model.safetensors.index.json", None, "is not a plain file"),
        ("model.safetensors.index.json", b"{}", "has no `weight_map`"),
        (
            "model.safetensors.index.json",
            b'{"weight_map": {"w": "../x"}}',
            "in no file of this folder",
        ),
    ],
    ids=range(14),
)
def test_bad_weights(folder, name, contents, message):
    (folder / "config.json").write_text(json.dumps(SMALL))
    if contents is None:
        os.mkfifo(folder / name)
    else:
        (folder / name).write_bytes(contents)
    assert message in refusal(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prompt=0", "`--prompt` takes a whole number of tokens"),
        ("--generate=-3", "`--generate` takes a whole number of tokens"),
        ("--dim=batch=1", "needs a graph"),
        ("--max-latency=1s", "needs `--qps`"),
        ("--qps=1 --max-latency=50", "a time with its unit"),
        ("--training --generate=4", "generates nothing"),
        ("--cache-precision=fp8", "unknown precision `fp8`"),
    ],
)
def test_bad_options(folder, options, message):
    (folder / "config.json").write_text(json.dumps(SMALL))
    assert message in refusal(folder, *options.split())


def test_a_report_does_not_replace_the_configuration(folder):
    (folder / "config.json").write_text(json.dumps(SMALL))
    assert "would overwrite" in refusal(folder, "--format=json", "-o", folder / "config.json")


def test_a_graph_with_no_cache_does_not_generate():
    assert "has no cache that grows" in refusal(EXAMPLES / "masked_mean.onnxtxt", "--prompt=8")


@pytest.mark.parametrize("form", ["text", "html"])
def test_every_report_has_the_figures(folder, form):
    (folder / "config.json").write_text(json.dumps(LLAMA_8B))
    report = tidy(
        "advise",
        folder,
        "--prompt=1024",
        "--generate=256",
        "--qps=100",
        "--target=h100",
        "--format",
        form,
    )
    for figure in (
        "168 MB for a query of 1,280 tokens",
        "First token",
        "14.7 ms",
        "222",
        "at the best batch",
    ):
        assert figure in report.stdout


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize("size", [1, 10**9])
def test_extreme_lengths_give_numbers(folder, size, form):
    (folder / "config.json").write_text(json.dumps(DEEPSEEK))
    result = tidy(
        "advise", folder, f"--prompt={size}", f"--generate={size}", "--qps=1e15", "--format", form
    )
    assert result.code == 0, result.output
    assert not {"nan", "inf", "-nan"} & set(result.stdout.replace('"', " ").split())
