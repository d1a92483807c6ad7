# Fits a list of jobs with one peer. Prints each best log-likelihood, its parameter count and its CPU seconds.
# Usage: Rscript run.R PEER.R JOBS.csv
#
# A peer's file defines prepare(data, job). It returns the function that is timed, which gives the first two figures.

arguments <- commandArgs(trailingOnly = TRUE)
jobs <- read.csv(arguments[2], colClasses = "character")
suppressMessages(source(arguments[1]))

words <- function(text) unlist(strsplit(as.character(text), " "))

# The lists under one key of the model block, such as each wave's indicators.
lists_under <- function(job, key) lapply(job[startsWith(names(job), paste0(key, "."))], words)

# fit_start(start) gives a log-likelihood and a parameter count. A start that fails is passed over.
best_of <- function(starts, fit_start) {
  ends <- sapply(seq_len(starts), function(start) tryCatch(fit_start(start), error = function(error) c(NA, NA)))
  ends[, order(-ends[1, ])[1]]
}

for (row in seq_len(nrow(jobs))) {
  job <- as.list(jobs[row, ])
  numbers <- c("classes", "starts", "tolerance")
  job[numbers] <- as.numeric(job[numbers])
  set.seed(1)
  fit <- prepare(read.csv(job$file), job)
  seconds <- system.time(found <- tryCatch(fit(), error = function(error) c(NA, NA)))  # a failure counts as a miss
  found[is.na(found)] <- NaN
  cat(sprintf("\nresult %.8f %.0f %.6f\n", found[1], found[2], seconds[["user.self"]] + seconds[["sys.self"]]))
}
