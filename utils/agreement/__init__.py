"""Compares tensor-tidy's verdicts with the vendors' own compilers. See docs/agreement.md."""
