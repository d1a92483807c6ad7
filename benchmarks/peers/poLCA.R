# Latent classes, with covariates on class.
library(poLCA)

prepare <- function(data, job) {
  items <- grep("^u", names(data), value = TRUE)
  data[items] <- lapply(data[items], function(answers) as.integer(factor(answers)))
  model <- reformulate(c("1", words(job$class_on)), str2lang(sprintf("cbind(%s)", paste(items, collapse = ","))))
  function() {
    fit <- poLCA(model, data, job$classes, maxiter = 5000, tol = job$tolerance, nrep = job$starts,
                 na.rm = FALSE, verbose = FALSE, calc.se = FALSE)
    c(fit$llik, fit$npar)
  }
}
