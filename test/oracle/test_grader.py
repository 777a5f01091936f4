"""The other tests are worth only as much as the grader's eye for a wrong claim."""

import pytest
from grader import Demand, faults
from truth import Truth

MATRIX = Truth(dtype="float32", shape=(2, 6))
PAIR = Truth("sequence", elements=(MATRIX, Truth(dtype="float32", shape=(2, 7))))


def matrix(columns):
    return {"dtype": "float32", "dims": [2, columns]}


def sequence(length, element):
    return {"kind": "sequence", "dims": None, "length": length, "element": element}


@pytest.mark.parametrize(
    ("claim", "truth", "best"),
    [
        (matrix(6), MATRIX, Demand.NUMERIC),
        (matrix({"kind": "input", "expr": "max(2 * n, 1)"}), MATRIX, Demand.RESOLVED),
        (matrix({"kind": "data", "max": "2 * n"}), MATRIX, Demand.DTYPE),
        ({"dtype": "float32", "dims": None}, MATRIX, Demand.DTYPE),
        ({"dims": None}, MATRIX, Demand.NOTHING_WRONG),
        (sequence(2, matrix({"kind": "unknown"})), PAIR, Demand.NUMERIC),
        (None, MATRIX, None),
        (matrix(5), MATRIX, None),
        (matrix({"kind": "input", "expr": "n + 1"}), MATRIX, None),
        (matrix({"kind": "input", "expr": "undeclared"}), MATRIX, None),
        (matrix({"kind": "input", "expr": "4 * n / 2"}), MATRIX, None),
        (matrix({"kind": "data", "max": "2 * n - 1"}), MATRIX, None),
        ({"dtype": "float64", "dims": [2, 6]}, MATRIX, None),
        ({"dtype": "float32", "dims": [2, 6, 1]}, MATRIX, None),
        (matrix(6), PAIR, None),
        (sequence(2, matrix(6)), PAIR, None),
        (sequence(3, matrix({"kind": "unknown"})), PAIR, None),
    ],
)
def test_highest_demand_met(claim, truth, best):
    met = [demand for demand in Demand if not list(faults(claim, truth, {"n": 3}, demand))]
    assert max(met, default=None) == best
