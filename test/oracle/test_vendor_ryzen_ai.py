import pytest

from utils.vendors import ryzen_ai

DOCUMENT = """
+-----------------------+------+-------+------+-------+
| Ops                   | BF16 | A16W8 | A8W8 | XINT8 |
+=======================+======+=======+======+=======+
| Abs                   | Y    |       |      | Y     |
+-----------------------+------+-------+------+-------+
| GroupConv             | Y    |       |      |       |
+-----------------------+------+-------+------+-------+
| Upsample (deprecated) |      | Y     |      |       |
+-----------------------+------+-------+------+-------+
"""


def test_reads_each_format_and_only_names_of_onnx():
    assert ryzen_ai.columns(DOCUMENT) == {
        "BF16": {"Abs"},
        "A16W8": {"Upsample"},
        "A8W8": set(),
        "XINT8": {"Abs"},
    }


def test_stops_at_other_columns():
    with pytest.raises(SystemExit):
        ryzen_ai.columns(DOCUMENT.replace("XINT8", "INT4"))
