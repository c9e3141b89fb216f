"""Few-shot classification and generation of handwritten characters."""
