# Linear growth classes of counts, and the regression of y on x with a variance for each class.
# It corrects those variances for degrees of freedom, so a regression ends just under the maximum: about 0.01 at N 200.
library(flexmix)

# The default tolerance, a relative gain of 1e-6, stops short of the maximum. With no least share, no class is dropped.
control <- list(tolerance = 1e-8, iter.max = 5000, minprior = 0)

prepare <- function(data, job) {
  formula <- y ~ x
  family <- "gaussian"
  waves <- words(job$growth.of)
  if (length(waves)) {
    data <- na.omit(reshape(data, list(waves), v.names = "y", times = seq_along(waves) - 1, direction = "long"))
    formula <- y ~ time | id
    family <- "poisson"
  }
  function() {
    best_of(job$starts, function(start) {
      fit <- flexmix(formula, data, job$classes, model = FLXMRglm(family = family), control = control)
      c(fit@logLik, fit@df)
    })
  }
}
