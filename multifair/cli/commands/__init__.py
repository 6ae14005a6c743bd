"""One module for each command, whose ``run(options)`` returns the exit status."""
