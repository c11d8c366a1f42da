"""The `functree` command. Each subcommand is a module with a `run`, imported only if chosen."""
