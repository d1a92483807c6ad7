"""The mathematics of realistic populations: non-normal shapes, their correlations, and missing answers."""
