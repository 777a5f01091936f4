"""The reading of FINN's conversions, on a made-up source."""

from utils.vendors import finn

SOURCE = """
class InferThing:
    def apply(self, n):
        return n.op_type == "One" or n.op_type in ["Two", "Three"] or n.name == "Name"

class Helper:
    def apply(self, n):
        return n.op_type == "Other"
"""


def test_only_operators_that_a_conversion_looks_for():
    assert set(finn.converted(SOURCE)) == {"One", "Two", "Three"}
