"""Arrays, frames and files, turned into what the learners and predictors read."""
