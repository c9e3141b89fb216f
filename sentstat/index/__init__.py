"""Finding rows without reading them all: nearest neighbours and near-duplicate candidates."""
