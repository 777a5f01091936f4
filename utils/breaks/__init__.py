"""Compares tensor-tidy's graph breaks, and its fixes for them, with what Dynamo does."""
