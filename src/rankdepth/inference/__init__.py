"""Priors, sampling and diagnostics: the only code that knows nutpie."""
