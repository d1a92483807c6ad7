"""True values: what each of a model's parameters means in a population.

That is its value given the true classes, averaged over whatever the model leaves out. An absent effect or covariance
is 0. A parameter that has no meaning in the population has no true value.
"""
