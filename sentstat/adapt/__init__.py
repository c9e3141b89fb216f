"""From a model and a corpus to a model that suits the corpus, in NumPy."""
