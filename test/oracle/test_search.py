"""What the search chooses, what it leaves, and what it says.

rewriting_cases.py explains the notation.
"""

import pytest
from form_cases import assert_form, forms_in, lacking, limit, rewrite_for, write_target
from programs import BIN, write
from rewriting import Rewrite, call, operators_in
from rewriting_cases import case

X = "float[2,3,4] x"
QUANTIZED = "w = DequantizeLinear($int8:rand[4,2], $0.5, $int8:0); y = MatMul(x, w)"
COUNTED = (
    'y = Loop({trips}, "", x) <body = g (int64 i, bool c, float[2,3,4] s) => '
    "(bool d, float[2,3,4] t) {{ d = Identity(c); {body} }}>"
)


def one(inputs, nodes, *opsets, **settings):
    ((_, made),) = case("", inputs, nodes, *opsets, **settings)
    return made


def reasons(rewrite):
    return " ".join(refusal["reason"] for refusal in rewrite.report["refusals"])


def test_the_report_says_what_why_and_at_what_cost(tmp_path):
    made = one(X, "[first] a = Neg(x); [second] y = Neg(a)")
    (entry,) = assert_form("formula", made, tmp_path, lacking("Neg")).report["outputs"][0][
        "rewrites"
    ]
    assert (entry["op"], entry["nodes"], entry["reason"]) == (
        "Neg",
        ["first", "second"],
        "chip lacks it",
    )
    assert (entry["added_nodes"], entry["added_operations"], entry["added_bytes"]) == (0, 0, 0)


def test_the_cost_counts_what_a_form_adds(tmp_path):
    rewrite = assert_form("formula", one(X, "y = Tan(x)"), tmp_path, lacking("Tan"))
    (entry,) = rewrite.report["outputs"][0]["rewrites"]
    assert (entry["added_nodes"], entry["added_operations"], entry["added_bytes"]) == (2, 48, 192)


def test_a_form_whose_nodes_are_refused_gets_forms_of_its_own(tmp_path):
    made = one(X, COUNTED.format(trips="$3", body="n = Neg(s); t = Tanh(n)"))
    rewrite = assert_form("unrolled-loop", made, tmp_path, lacking("Loop Neg Tanh"))
    assert operators_in(rewrite.model) <= {"Mul", "Sigmoid", "Sub", "Identity"}


def test_the_nodes_that_padding_adds_are_rewritten_too(tmp_path):
    rewrite = rewrite_for(
        one("float[2,n] x", "y = Softmax(x)"), tmp_path, lacking("Less Min ReduceMax")
    )
    rewrite.assert_equal()
    assert not rewrite.rules
    assert {"formula", "other-reduction", "pairs"} <= forms_in(rewrite)


def test_a_node_that_stops_the_model_gives_way_to_nodes_on_the_cpu(tmp_path):
    target = lacking("Loop") + limit("Exp", "").replace("refuses", "falls-back")
    rewrite = rewrite_for(one(X, COUNTED.format(trips="$1", body="t = Exp(s)")), tmp_path, target)
    rewrite.assert_equal()
    assert rewrite.report["verdicts"] == {"chip": "degraded"}


@pytest.mark.parametrize(("effect", "is_refused"), [("falls-back", False), ("refuses", True)])
def test_padding_may_add_a_node_on_the_cpu_but_none_that_stops_the_model(
    effect, is_refused, tmp_path
):
    target = write_target(tmp_path, lacking("Greater Less"))
    target.write_text(target.read_text().replace("refuses", effect))
    made = one("float[2,n] x", "y = ReduceSum(x)", options=("--target", str(target)))
    assert Rewrite(made, tmp_path).refused == is_refused


@pytest.mark.parametrize(
    ("op", "inputs", "nodes"),
    [
        ("GridSample", "float[1,2,4,4] x, float[1,3,3,2] g", "y = GridSample(x, g)"),
        ("Resize", "float[1,2,4,4] x", 'y = Resize<mode="linear">(x, "", $[1.0,1.0,2.0,2.0])'),
        (
            "ScatterElements ScatterND",
            "float[5] x, float[3] z",
            'y = ScatterElements<reduction="max">(x, $[0,0,3], z)',
        ),
    ],
)
def test_what_a_kernel_makes_of_nan_does_not_fail_verification(op, inputs, nodes, tmp_path):
    rewrite = rewrite_for(one(inputs, nodes), tmp_path, lacking(op))
    verified = call([word for word in rewrite.command if word != "--no-verify"])
    assert (verified.code, verified.json()["outputs"][0]["verified"]) == (0, True)


def test_forms_that_lead_to_each_other_end(tmp_path):
    rewrite = rewrite_for(one(X, "y = Tanh(x)"), tmp_path, lacking("Sigmoid Tanh"))
    assert "Tanh would need Sigmoid" in reasons(rewrite)
    assert operators_in(rewrite.model) == {"Tanh"}


def test_a_long_loop_is_left_with_the_limit(tmp_path):
    made = one(X, COUNTED.format(trips="$30000", body="t = Neg(s)"))
    rewrite = rewrite_for(made, tmp_path, lacking("Loop"))
    assert "one rewrite may add 20000" in reasons(rewrite)
    assert rewrite.rules == {"unsupported-op"}


def test_a_form_that_needs_a_huge_tensor_is_left_with_the_limit(tmp_path):
    made = one(
        "float[30000] x, int64[30000] i, float[30000] z",
        'y = ScatterElements<reduction="max">(x, i, z)',
    )
    rewrite = rewrite_for(made, tmp_path, lacking("ScatterElements ScatterND"))
    assert "one may have 256 MiB" in reasons(rewrite)


def test_a_loop_that_draws_random_numbers_is_not_copied(tmp_path):
    made = one(
        X, COUNTED.format(trips="$3", body="r = RandomNormalLike<seed=1.0>(s); t = Add(r, s)")
    )
    assert "holds RandomNormalLike" in reasons(rewrite_for(made, tmp_path, lacking("Loop")))


@pytest.mark.parametrize(
    ("narrowed", "is_rewritten"), [("", True), ('narrowed-to = "float16"', False)]
)
def test_integers_pass_through_floats_only_as_far_as_the_target_keeps_them(
    narrowed, is_rewritten, tmp_path
):
    target = limit("Concat", 'dtypes.in0 = ["float32"]')
    target += f'[[dtypes]]\nnames = ["float32"]\neffect = "advises"\ncost = "it runs"\n{narrowed}\n'
    rewrite = rewrite_for(one("int16[3] x", "y = Concat<axis=0>(x, x)"), tmp_path, target)
    assert bool(forms_in(rewrite)) == is_rewritten


def test_an_integer_of_unknown_range_is_not_narrowed(tmp_path):
    target = limit("Add", 'dtypes.in0 = ["int32", "float32"]')
    assert not forms_in(rewrite_for(one("int64[3] x", "y = Add(x, x)"), tmp_path, target))


def test_indices_of_proved_range_are_computed_in_32_bits(tmp_path):
    target = '[[dtypes]]\nnames = ["int64"]\neffect = "falls-back"\ncost = "the CPU does it"\n'
    target += 'except-ops = ["ArgMax", "Cast"]\n'
    made = one(X, "a = ArgMax<axis=2>(x); b = Mul(a, $3); c = Add(b, $1); y = Gather($rand[12], c)")
    assert_form("proved-int32", made, tmp_path, target)


def test_a_quantised_model_stays_quantised(tmp_path):
    rewrite = rewrite_for(one(X, QUANTIZED), tmp_path, lacking("DequantizeLinear"))
    assert "DequantizeLinear" in operators_in(rewrite.model)
    assert "no longer quantised, which `--unsafe-fixes` allows" in reasons(rewrite)


def test_a_guard_against_nan_goes_only_on_request(tmp_path):
    made = one(X, "s = MatMul(x, $rand[4,4]); p = Softmax(s); n = IsNaN(p); y = Where(n, $0.0, p)")
    target = lacking("Equal IsNaN")
    assert not forms_in(rewrite_for(made, tmp_path, target))
    rewrite = assert_form("no-nan-guard", made, tmp_path, target, "--unsafe-fixes")
    assert rewrite.report["outputs"][0]["changes"][0].startswith("unsafe: ")


def test_the_user_may_give_quantisation_up(tmp_path):
    assert_form(
        "float-quantization",
        one(X, QUANTIZED),
        tmp_path,
        lacking("DequantizeLinear"),
        "--unsafe-fixes",
    )


@pytest.mark.parametrize(
    ("when", "refused"),
    [
        ("producer(in0.in0) == 'Neg'", ["second"]),
        ("producer(in0.in0.in0) == 'Neg'", []),
        ("attr(in0.alpha) == 0.5", ["first"]),
        ("any(consumers(out0.out0) == 'Abs')", ["first"]),
    ],
)
def test_a_limit_may_follow_a_path_to_other_nodes(when, refused, tmp_path):
    """The three Sqrt nodes differ only two steps away, or in a neighbour's attribute."""
    made = one(
        X,
        "a = Exp(x); b = Elu<alpha=0.5>(a); [first] c = Sqrt(b); d = Exp(c); y = Abs(d);"
        "e = Neg(x); f = Elu(e); [second] g = Sqrt(f); h = Exp(g); z = Relu(h);"
        "i = Elu(a); [third] j = Sqrt(i); k = Exp(j); w = Relu(k)",
    )
    target = write_target(tmp_path, limit("Sqrt", "", when))
    path = write(made.model, tmp_path / "model.onnx")
    report = call(
        [BIN / "tensor-tidy", "check", path, "--target", target, "--format", "json"]
    ).json()
    assert [node for finding in report["findings"] for node in finding["nodes"]] == refused
