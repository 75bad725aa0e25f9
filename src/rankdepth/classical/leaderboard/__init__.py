"""One leaderboard, by the tests that papers report."""
