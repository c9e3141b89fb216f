"""Sets of numbers from four families of distributions: the smallest use of the core."""
