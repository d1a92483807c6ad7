# Latent transitions with equal measurement and equal transitions. It keeps its default tolerance.
library(depmixS4)

prepare <- function(data, job) {
  waves <- lists_under(job, "waves")
  items <- paste0("item", seq_along(waves[[1]]))
  long <- do.call(rbind, lapply(waves, function(wave) setNames(data[wave], items)))
  long <- long[order(rep(seq_len(nrow(data)), length(waves))), ]  # a case's waves lie together
  long[] <- lapply(long, factor)
  model <- depmix(lapply(items, function(item) reformulate("1", item)), long, job$classes,
                  family = rep(list(multinomial("identity")), length(items)), ntimes = rep(length(waves), nrow(data)))
  function() {
    best_of(job$starts, function(start) {
      fitted <- depmixS4::fit(model, verbose = FALSE, emcontrol = em.control(maxit = 5000))
      c(logLik(fitted), freepars(fitted))
    })
  }
}
