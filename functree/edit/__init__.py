"""Pure functions from a model to a changed one."""
