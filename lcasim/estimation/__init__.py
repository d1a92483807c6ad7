"""Maximum likelihood: a data set and a specification laid out for the kernels, and the search for the maximum."""
