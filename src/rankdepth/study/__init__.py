"""Simulators with a known truth, and simulation studies."""
