# Linear growth mixtures, and mixtures of one factor whose mean and variance alone differ between classes.
# It keeps its default optimiser and tolerance. Equal labels make parameters equal across classes.
library(OpenMx)
mxOption(key = "Number of Threads", value = 1)
mxOption(key = "Calculate Hessian", value = "No")
mxOption(key = "Standard Errors", value = "No")

numbered <- function(name, count) paste0(name, seq_len(count))

# The traits' covariance matrix is root %*% t(root), which keeps the solution proper.
growth_matrices <- function(y, class, classes) {
  list(
    mxMatrix("Full", ncol(y), 2, FALSE, c(rep(1, ncol(y)), seq_len(ncol(y)) - 1), name = "loadings"),
    mxMatrix("Zero", 1, ncol(y), name = "intercepts"),
    mxMatrix("Full", 1, 2, TRUE, labels = paste0(numbered("mean", 2), "_", class), name = "means"),
    mxMatrix("Lower", 2, 2, TRUE, c(sd(y[[1]]) / 2, 0, sd(y[[2]] - y[[1]]) / 4), numbered("root", 3), name = "root")
  )
}

factor_matrices <- function(y, class, classes) {
  list(
    mxMatrix("Full", ncol(y), 1, seq_len(ncol(y)) > 1, 1, numbered("loading", ncol(y)), name = "loadings"),
    mxMatrix("Full", 1, ncol(y), TRUE, colMeans(y), numbered("intercept", ncol(y)), name = "intercepts"),
    mxMatrix("Full", 1, 1, class < classes, 0, paste0("mean_", class), name = "means"),
    mxMatrix("Full", 1, 1, TRUE, sd(y[[1]]) / 2, name = "root")
  )
}

class_model <- function(y, name, matrices) {
  mxModel(
    name, matrices,
    mxMatrix("Diag", ncol(y), ncol(y), TRUE, sapply(y, var) / 2, numbered("residual", ncol(y)), lbound = 1e-6,
             name = "residuals"),
    mxAlgebra(loadings %*% root %*% t(root) %*% t(loadings) + residuals, name = "covariance"),
    mxAlgebra(intercepts + means %*% t(loadings), name = "centre"),
    mxExpectationNormal("covariance", "centre", dimnames = names(y)),
    mxFitFunctionML(vector = TRUE)
  )
}

prepare <- function(data, job) {
  waves <- words(job$growth.of)
  y <- data[c(waves, words(job$traits.f))]
  matrices <- if (length(waves)) growth_matrices else factor_matrices
  names <- numbered("class", job$classes)
  model <- mxModel(
    "mixture", mxData(y, "raw"),
    lapply(seq_along(names), function(class) class_model(y, names[class], matrices(y, class, job$classes))),
    mxMatrix("Full", 1, job$classes, seq_along(names) < job$classes, 0, name = "logits"),
    mxExpectationMixture(names, "logits", scale = "softmax"),
    mxFitFunctionML()
  )
  parameters <- names(omxGetParameters(model))
  means <- grep("^mean", parameters, value = TRUE)
  random_means <- function() {  # the growth lines, or the factor scores, of random cases
    cases <- t(y[sample(nrow(y), job$classes), ])
    if (length(waves)) c(qr.solve(model$class1$loadings$values, cases)) else colMeans(cases - colMeans(y))[-1]
  }
  function() {
    best_of(job$starts, function(start) {
      begun <- omxSetParameters(model, means, values = random_means())
      c(-mxRun(begun, silent = TRUE, suppressWarnings = TRUE)$output$fit / 2, length(parameters))
    })
  }
}
