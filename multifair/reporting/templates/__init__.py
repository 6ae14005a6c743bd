"""The report's page. A package, so that its files are installed."""
