"""`Encoder` in the shape that another library expects."""
