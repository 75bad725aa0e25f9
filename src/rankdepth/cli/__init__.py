"""The command line: a thin module per command. Each imports the library only when it runs."""
