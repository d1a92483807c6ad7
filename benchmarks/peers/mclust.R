# Latent profiles with varying variances. A start gives each case to the nearest of some random ones.
library(mclust)

prepare <- function(data, job) {
  y <- as.matrix(data[grep("^y", names(data))])
  structure <- if (job$covariances == "zero") "VVI" else "VVV"
  parameters <- nMclustParams(structure, ncol(y), job$classes)
  one_class <- mvn("XXI", y)$loglik  # mclust's tolerance is relative
  control <- emControl(tol = job$tolerance / abs(one_class), itmax = 5000)
  function() {
    best_of(job$starts, function(start) {
      centres <- y[sample(nrow(y), job$classes), , drop = FALSE]
      nearest <- max.col(y %*% t(centres) - rep(rowSums(centres^2) / 2, each = nrow(y)))
      c(me(y, structure, unmap(nearest), control = control)$loglik, parameters)
    })
  }
}
