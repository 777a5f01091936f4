"""One script for each vendor: it reads a checkout of the vendor's source, and writes tables.

    python -m utils.vendors.tensorrt CHECKOUT

The tables are in targets/tables, and the stacks include them. See docs/development.md.
"""
