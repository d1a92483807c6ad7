"""A run's folder: run.json, which says what is run, and the checkpoints, which hold what is finished."""
