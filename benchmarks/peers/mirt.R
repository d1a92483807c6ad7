# The mixture Rasch model, with a trait variance for each class. It keeps its default tolerance and quadrature.
library(mirt)

prepare <- function(data, job) {
  answers <- data[words(job$traits.f)]
  function() {
    best_of(job$starts, function(start) {
      fit <- multipleGroup(answers, 1, itemtype = "Rasch", dentype = paste0("mixture-", job$classes),
                           GenRandomPars = TRUE, verbose = FALSE, technical = list(NCYCLES = 5000))
      c(extract.mirt(fit, "logLik"), extract.mirt(fit, "nest"))
    })
  }
}
