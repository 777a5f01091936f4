"""Seeded small programs, in Python or C++. Each has a fault that has a fix, among code that may or
may not make that fix wrong. TENSOR_TIDY_SEED and TENSOR_TIDY_SCALE give other and more of them."""

import os
import random
import re
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

SEED = int(os.environ.get("TENSOR_TIDY_SEED", "0"))
SCALE = int(os.environ.get("TENSOR_TIDY_SCALE", "1"))
# Files are checked in parallel.
PROGRAMS_IN_A_FILE = 300
FAMILIES = ("branch", "selection", "write", "total", "guard", "mode")
DTYPES = ["float32"] * 4 + ["float64", "float16", "int64", "int32", "int8", "uint8"]
# What stands before a loop, and what in it may see the total: in Python, and in C++.
COMMON_WATCHERS = [("", ""), ("", "total += 0.5"), ("", "fail(step)")]
WATCHERS = (
    [
        *COMMON_WATCHERS,
        ("", "if step % 4 == 3:\n    seen += total"),
        ("", 'seen += len(f"{step:{total % 9 + 1}}")'),
        ("", 'seen += eval("total")'),
        ("peek = lambda: total", "seen += peek()"),
        ("later = (total for _ in range(9))", "seen += next(later)"),
        ("here = sys._getframe()", 'seen += here.f_locals["total"]'),
    ],
    [
        *COMMON_WATCHERS,
        ("", "if (step % 4 == 3) { seen += total; }"),
        ("", "#ifdef TRACE\nseen += total;\n#endif"),
        ("", "TRACED(seen += total)"),
        ("auto reference = std::cref(total)", "seen += reference.get()"),
        ("const auto *pointer = &total", "seen += *pointer"),
        ("watch(total)", "seen += watched()"),
    ],
)
# What `other` is, and what stands between a read of `t` and its use.
CHANGES = [
    ("y", ""),
    ("y", "fail(9)"),
    ("y", "seen = seen + 1"),
    ("y", "whole.add_(1)"),
    ("t", "clear(other)"),
    ("t.detach()", "other.add_(1)"),
    ("t.clone()", "clear(other)"),
    ("whole", "clear(other)"),
]
# A context manager, and a guard that does the same.
MODES = [
    ("torch.no_grad()", "torch::NoGradGuard guard"),
    ("torch.inference_mode()", "c10::InferenceMode guard"),
    ("torch.set_grad_enabled(False)", "torch::AutoGradMode guard(false)"),
    ('torch.autocast("cpu")', "auto guard = std::make_unique<torch::NoGradGuard>()"),
]


class Writer:
    """Writes the body of a function of `x` and `y`. A pair holds the Python and then the C++, and
    plain text serves for both."""

    def __init__(self, seed: str, is_cxx: bool) -> None:
        self.random = random.Random(seed)
        self.is_cxx = is_cxx
        # One hazard among plain code tests a proof best, since no other hides it.
        self.plainness = self.random.choice([0.6, 0.8, 0.9])

    def spell(self, text):
        return text if isinstance(text, str) else text[self.is_cxx]

    def pick(self, *choices):
        return self.spell(self.random.choice([c for c in choices if self.spell(c) is not None]))

    def seldom(self, usual, *others):
        return self.spell(usual) if self.random.random() < self.plainness else self.pick(*others)

    def seldom_pair(self, pairs):
        return pairs[0] if self.random.random() < self.plainness else self.random.choice(pairs[1:])

    def do(self, text):
        text = self.spell(text)
        ends = not self.is_cxx or text.endswith(("}", "#endif"))
        return (text if ends else text + ";").splitlines() if text else []

    def let(self, name, value, cxx_type="Tensor"):
        return self.do((f"{name} = {value}", f"{cxx_type} {name} = {value}"))

    def block(self, head, body):
        lines = ["    " + line for line in body]
        head = self.spell(head)
        return [head + " {", *lines, "}"] if self.is_cxx else [head + ":", *lines]

    def when(self, test, body):
        return self.block((f"if {test}", f"if ({test})"), body)

    def converted(self, tensor, dtype):
        constant = "k" + dtype.title().replace("Ui", "UI")
        return self.spell((f"{tensor}.to(torch.{dtype})", f"{tensor}.to(torch::{constant})"))

    def read(self, tensor, *types):
        return self.spell((f"{tensor}.item()", f"{tensor}.item<{self.pick(*types)}>()"))

    def start(self):
        """Makes `v`, and `kept`, which may be another way to it."""
        typed = self.converted("x", self.pick(*DTYPES))
        value = self.seldom(f"{typed} + 1", "x", "x", typed, "x * 1", "x.sin()", "x.view_as(x)")
        kept = self.seldom("y", "v", "v.detach()", "v.view_as(v)", "v.clone()")
        rebind = self.seldom("", "rebind")
        again = self.when("x.dim() == 1", self.do("v = y")) if rebind else []
        return [*self.let("v", value), *self.let("kept", kept), *again]

    def finish(self, name):
        change = self.seldom(
            "", f"{name}.relu_()", f"clear({name})", f"{name}.add_(1)", "x.add_(1)"
        )
        result = self.pick(name, name, f"{name}.sum()", f"{name}.sum() + kept.sum()")
        return [*self.do(change), *self.do(f"return {result}")]

    def test(self):
        tensor = self.seldom("v", "y", "x") + self.pick(".sum()", ".sum()", ".max()", ".mean()")
        limit = self.seldom("0", "1", "0.5", "-1", "256", "0.1", "2049")
        sign = self.pick(">", "<", ">=")
        number = self.read(tensor, "float", "float", "double", "int64_t", "int", "uint8_t")
        return self.pick(
            f"{number} {sign} {limit}",
            f"{number} {sign} {limit}",
            (f"{tensor} {sign} {limit}", f"({tensor} {sign} {limit}).item<bool>()"),
            ("v.any()", "v.any().item<bool>()"),
            f"{number} {sign} {self.read('y.max()', 'float', 'double')}",
        )

    def arm(self):
        plain = self.pick("v * 2", "v + 1", "v - 1", "-v", "v.abs()", "v.clamp(0, 1)")
        others = [
            "v.relu()",
            "v * 0.5",
            "v / 2",
            "0.5 - v",
            "v.clamp(0.0, 300.0)",
            "v.clamp(0, 300)",
            "v * v",
        ]
        noise = ("v + torch.rand(1)", "v + torch::rand({1})")
        return self.seldom(plain, plain, plain, plain, "v", "v.sqrt()", "y * 2", noise, *others)

    def branch(self):
        lines, test, one, other = self.start(), self.test(), self.arm(), self.arm()
        match self.pick("return", "keep", "keep", "assign", "choose"):
            case "return":
                return [
                    *lines,
                    *self.when(test, self.do(f"return {one}")),
                    *self.do(f"return {other}"),
                ]
            case "keep":
                return [*lines, *self.when(test, self.do(f"v = {one}")), *self.finish("v")]
            case "assign":
                lines += self.do(("", "Tensor z")) + self.when(test, self.do(f"z = {one}"))
                return [*lines, *self.block("else", self.do(f"z = {other}")), *self.finish("z")]
        choice = self.spell((f"{one} if {test} else {other}", f"{test} ? {one} : {other}"))
        return [*lines, *self.let("z", choice), *self.finish("z")]

    def in_mode(self, body):
        if self.random.random() < 0.25:
            return [*self.do("gradients(0)"), *body, *self.do("gradients(1)")]
        manager, guard = self.random.choice(MODES)
        return self.block((f"with {manager}", ""), [*self.do(("", guard)), *body])

    def mode(self):
        """A mode holds around some of the steps that make, change and use a tensor."""
        any_positive = self.spell(("v.sum() > 0", "(v.sum() > 0).item<bool>()"))
        branch = self.when(any_positive, self.do(f"v = {self.arm()}"))
        write = self.do(("v[v > 1] = 0", "v.index_put_({v > 1}, 0)"))
        steps = [
            self.do(f"v = {self.converted('x', 'float32')} + 1"),
            self.random.choice([branch, branch, branch, write]),
            self.do(f"v = {self.pick('v * 3', 'v + x')}"),
        ]
        first, end = sorted(self.random.sample(range(len(steps) + 1), 2))
        steps[first:end] = [self.in_mode([line for step in steps[first:end] for line in step])]
        lines = [line for step in steps for line in step]
        return [*self.do(("", "Tensor v")), *lines, *self.do("return v")]

    def mask(self):
        numbers = self.converted("(v > 0)", "uint8")
        mask = self.seldom(
            self.pick("v > 0", "v != 1"), "y > 0", "v != v", numbers, "v.any(-1)", "v.sum(-1) > 0"
        )
        between = self.seldom("", "grow(v)", "v.unsqueeze_(-1)", "v = v.unsqueeze(-1)", "v = m")
        return [*self.start(), *self.let("m", mask), *self.do(between)]

    def selection(self):
        picked = self.pick(("v[m]", "v.index({m})"), ("v[m]", "v.index({m})"), "v.masked_select(m)")
        count = ("len(m.nonzero()) > 0", "torch::scalar_tensor(m.nonzero().size(0) > 0)")
        result = self.pick(
            *[f"{picked}.sum()"] * 4, f"{picked}.mean()", f"{picked}.sqrt().sum()", count
        )
        return [*self.mask(), *self.do(f"return {result}")]

    def write(self):
        lines = self.mask()
        target = self.seldom("v", "m", "x", "kept")
        others = [("y[m]", "y.index({m})"), ('float("inf")', "INFINITY"), "y.sum()", "v.sum()"]
        value = self.pick("0", "0", "0.5", "-1", "300", "-1e9", "1e39", *others)
        write = (f"{target}[m] = {value}", f"{target}.index_put_({{m}}, {value})")
        return [*lines, *self.do(write), *self.finish("v")]

    def loop(self, body):
        trips = self.seldom("6", "0", "1")
        head = (f"for step in range({trips})", f"for (int step = 0; step < {trips}; ++step)")
        return self.block(head, [*self.do("(weight() * 2).sum().backward()"), *body])

    def total(self):
        is_count = self.random.random() < 0.7
        kind = self.seldom("int64_t", "size_t", "float", "double") if is_count else "float"
        first = self.seldom("0", "0", "1", "100000000", ("0.1", None))
        read = self.read("(x > step).sum()", "int64_t", "int")
        if not is_count:
            scaled = self.seldom(self.converted("(x * 0.1 + step)", "float32"), "(x * 0.1 + step)")
            read = self.read(f"{scaled}.sum()", "float", "float", "double", "int")
        term = self.seldom(read, f"{read} * 3", (f"{read} * 2**62", f"{read} * 4000000000u"))
        lines = [*self.let("total", first, kind), *self.let("seen", "0", "double")]
        before, watch = self.seldom_pair(WATCHERS[self.is_cxx])
        loop = self.loop([*self.do(f"total {self.pick('+=', '+=', '-=')} {term}"), *self.do(watch)])
        if watch == "fail(step)":
            caught = self.block(("except KeyError", "catch (int)"), self.do("seen = 1"))
            loop = self.block("try", loop) + caught
        result = (f"return total - {first}, seen", f"return numbers(total - {first}, seen)")
        return [*lines, *self.do(before), *loop, *self.do(result)]

    def guard(self):
        source = self.seldom("(x * step).sum()", "whole * 2", "whole", "same(whole)")
        alias, between = self.seldom_pair(CHANGES)
        body = [*self.let("t", source), *self.let("other", alias)]
        body += [
            *self.let("value", self.read("t", "float", "double", "int"), "double"),
            *self.do(between),
        ]
        body += self.when("step % 4 == 1", self.do("seen = seen + value"))
        lines = [*self.let("seen", "0", "double"), *self.let("whole", "x.sum()")]
        return [*lines, *self.loop(body), *self.do(("return seen", "return numbers(seen, 0)"))]


def source_of(name: str, is_cxx: bool) -> str:
    writer = Writer(f"{SEED} {name}", is_cxx)
    family = name.partition("_")[0]
    body = getattr(writer, family)()
    entry = "train" if family in ("total", "guard") else "forward"
    if is_cxx:
        run = f"Tensor run(Tensor x, Tensor y) {{ return {entry}(x, y); }}"
        method = writer.block(f"Tensor {entry}(Tensor x, Tensor y)", body)
        return "\n".join([f"struct {name} {{", *method, run, "};", ""])
    x, y = (writer.pick(f"{n}: torch.Tensor", f"{n}: torch.Tensor", n) for n in "xy")
    method = writer.block(f"def {entry}(self, {x}, {y})", body)
    return "\n".join([*writer.block(f"class {name}(torch.nn.Module)", method), ""])


@dataclass
class Program:
    name: str
    before: str
    # With its safe fixes or, if it has none, with its unsafe ones.
    after: str
    is_safe: bool
    runs: int = 0
    difference: str = ""

    def __str__(self) -> str:
        return f"{self.before}\n{self.after}\n{self.difference}"


def fix_programs(count: int, folder: Path, is_cxx: bool, prelude: str, check) -> dict[str, Program]:
    """Gives those that a fix has changed. `check` runs tensor-tidy on a folder, with options."""
    names = [f"{family}_{n}" for family in FAMILIES for n in range(count * SCALE)]
    texts = [source_of(name, is_cxx) for name in names]
    folder.mkdir()
    paths = []
    for batch in batched(texts, PROGRAMS_IN_A_FILE):
        paths.append(folder / f"{len(paths)}.{'cpp' if is_cxx else 'py'}")
        paths[-1].write_text(prelude + "".join(batch))
    start = re.compile(r"^(?=(?:struct|class) [a-z]+_\d+\b)", re.M)
    versions = []
    for options in (["--fix"], ["--fix", "--unsafe-fixes"]):
        done = check(folder, *options)
        assert done.returncode in (0, 1), done.stderr
        versions.append([text for path in paths for text in start.split(path.read_text())[1:]])
    return {
        name: Program(name, before, safe if safe != before else unsafe, safe != before)
        for name, before, safe, unsafe in zip(names, texts, *versions, strict=True)
        if unsafe != before
    }


def record(programs: dict[str, Program], output: str) -> None:
    """Each line has a name, how many inputs the original took, and the first difference."""
    for line in output.splitlines():
        name, runs, difference = line.split("\t")
        programs[name].runs, programs[name].difference = int(runs), difference
