"""Strengths from ranked ballots."""
