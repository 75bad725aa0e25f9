"""The depth in each of many groups, and whether one is deeper than another."""
