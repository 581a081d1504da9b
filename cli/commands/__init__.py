"""The commands. One is offered once it is in the table of `cli.group`."""
