"""The result of `bayes_depth`: its members, its checks and its words."""
