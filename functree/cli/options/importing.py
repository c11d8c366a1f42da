"""The options of the commands that bring in another library's model."""

from functree.cli.options.common import Commands

COMMANDS: Commands = {}
