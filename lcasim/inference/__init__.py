"""What follows from a fit: posteriors, standard errors, estimates, Wald tests and stepwise methods."""
