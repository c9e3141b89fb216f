"""Users' input and output: texts in memory, in files of any format, and in folders."""
