"""What votes and ballots share: terms, Newton's steps, prediction, validation and comparisons."""
