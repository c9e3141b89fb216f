"""Training sentence models: word vectors and a corpus in, a model file out."""
