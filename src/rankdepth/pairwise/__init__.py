"""Ratings from pairwise votes: Elo, consistency and Bradley–Terry."""
