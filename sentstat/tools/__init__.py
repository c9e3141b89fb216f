"""Jobs done with an encoder. Each command is a thin call to one of these."""
