"""The program knows all that the pinned ONNX and ONNX Runtime define."""

from programs import BIN

from utils.whats_new import known_to, news


def test_nothing_is_new_in_the_pinned_releases():
    assert news(known_to(BIN)) == []


def test_each_kind_of_addition_is_listed():
    known = known_to(BIN)
    operators = known["operators"]
    known["irVersion"] -= 1
    known["runtimeOpset"] -= 1
    known["opsets"][""] -= 1
    known["types"].pop()
    del operators["Log1p"], operators["com.microsoft.Rfft"]
    operators["Gemm"]["versions"].remove(29)
    operators["LinearAttention"]["outputs"] -= 1
    operators["com.microsoft.GroupQueryAttention"]["inputs"] -= 1
    operators["com.microsoft.GroupQueryAttention"]["attributes"].remove("sliding_window_cache")
    assert news(known) == [
        "IR version 14",
        "attribute com.microsoft.GroupQueryAttention: sliding_window_cache",
        "input com.microsoft.GroupQueryAttention: query_seqlens",
        "operator Log1p",
        "operator com.microsoft.Rfft",
        "opset ai.onnx 29",
        "output LinearAttention: states",
        "runtime opset 28",
        "type float6e3m2",
        "version Gemm 29",
    ]
