"""The `sentstat` command: parse, call one library function, print."""
