"""Fixes one program in many encodings, and compares bytes: fix_bytes.py FOLDER -- FLAGS..."""

import json
import subprocess
import sys
from pathlib import Path

START = """#include <torch/torch.h>
float train(torch::nn::Linear model, torch::Tensor x) {
  float total = 0; // café
"""
BEFORE = f"""{START}\
  for (int step = 0; step < 8; ++step) {{
    /* déjà */ total += model(x).item<float>(); // señal
  }} // über
  return total;
}}
"""
AFTER = f"""{START}\
  torch::Tensor total_on_device = torch::zeros({{}}, torch::kFloat);
  for (int step = 0; step < 8; ++step) {{
    /* déjà */ total_on_device = total_on_device + model(x).detach().to(torch::kFloat); // señal
  }} // über
  total += total_on_device.item<float>();
  return total;
}}
"""
FORMS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "naïve 'name'": lambda text: text.encode(),
}


def check(*options):
    command = ["tensor-tidy", "check", str(folder), *options, *sys.argv[2:]]
    return subprocess.run(command, stdout=subprocess.PIPE)


folder = Path(sys.argv[1])
for name, form in FORMS.items():
    (folder / f"{name}.cpp").write_bytes(form(BEFORE))

# Reports are UTF-8 whatever the source is.
check().stdout.decode()
findings = json.loads(check("--format=json").stdout.decode())["findings"]
assert [finding["line"] for finding in findings] == [5] * len(FORMS), findings

assert check("--fix").returncode == 0
for name, form in FORMS.items():
    fixed = (folder / f"{name}.cpp").read_bytes()
    assert fixed == form(AFTER), (name, fixed)
