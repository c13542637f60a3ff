"""The public array functions: check, convert, call the core."""
