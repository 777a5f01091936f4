"""Builds the whole models that are put to the compilers. See docs/agreement.md."""
