"""Populations: from a study's `population` block to the data sets that it generates."""
