"""Files in and out, streamed through DuckDB."""
