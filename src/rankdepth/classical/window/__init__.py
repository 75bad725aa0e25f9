"""Sampath and Verducci's windowed MLE and stopping rule."""
