"""Formulas: a model's mathematics, written once in plain Python.

The same line of code works on numbers, on numpy arrays and on `Formula`s. On `Formula`s it records its
operations in a graph, which compiles to a tape that the kernels run forward for values and backward for gradients.
"""
