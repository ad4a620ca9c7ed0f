"""Training: from a folder of labelled recordings to a self-describing model. Needs the `train` extra."""
