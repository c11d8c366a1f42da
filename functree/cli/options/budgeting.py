"""The options of the commands that weigh accuracy against flash."""

from functree.cli.options.common import Commands

COMMANDS: Commands = {}
