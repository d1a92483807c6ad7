"""The compiled likelihood and its optimiser: the only code that imports numba.

A value of type `Lanes` holds a number for each of several starts, so a kernel reads like scalar code for one start
and runs on the CPU's vector unit: sixteen starts in single precision to search, and eight in double to finish.
"""
