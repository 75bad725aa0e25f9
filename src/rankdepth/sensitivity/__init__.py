"""Whether a leaderboard survives a change of condition."""
