"""Each command's options. Nothing heavy is imported, so that --help is quick."""
