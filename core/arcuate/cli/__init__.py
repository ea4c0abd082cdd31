"""The command line. Data goes to standard output and messages to standard error; refused input exits with 2."""
