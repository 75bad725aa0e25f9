"""One leaderboard: which models are better?"""
