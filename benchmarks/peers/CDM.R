# DINA, and the LCDM in which mastery never lowers a probability. A seed of 0 gives CDM's own start.
# Its constrained fit needs the package ROI, and can stop short of the maximum where a constraint binds.
library(CDM)
loadNamespace("ROI")

prepare <- function(data, job) {
  attributes <- lists_under(job, "attributes")
  items <- unique(unlist(attributes))
  q <- sapply(attributes, function(measured) as.integer(items %in% measured))
  function() {
    best_of(job$starts, function(start) {
      fit <- if (job$rule == "dina") {
        din(data[items], q, conv.crit = 1e-4, maxit = 5000, seed = start - 1, progress = FALSE)  # gdina's tolerance
      } else {
        gdina(data[items], q, linkfct = "logit", mono.constr = TRUE, reduced.skillspace = FALSE, maxit = 5000,
              seed = start - 1, calc.se = FALSE, progress = FALSE)
      }
      c(logLik(fit), attr(logLik(fit), "df"))
    })
  }
}
