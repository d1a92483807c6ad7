"""Plots, as png, svg or pdf. The only package that imports matplotlib."""
