"""Writes targets/frameworks/dynamo.toml by running small probes under the installed PyTorch.

    python -m utils.dynamo_probes [OUTPUT]

The probes and the advice are in forms.toml and callees.toml. The outcomes all come from Dynamo, on
the CPU. A probe of a library that is not installed keeps its outcome from the committed table.
To measure those too, install einops, opencv-python-headless, pillow, scikit-learn, scipy and tqdm.
"""
