"""The engine: it compiles any PyMC model, finds its modes and evidence, samples and diagnoses."""
