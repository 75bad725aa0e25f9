"""The Bradley–Terry model."""
