"""Reads the runs that release 0.1.0 stored.

This package is frozen: it says what that release meant, whatever today's study parser and engine would say.
"""
