"""All that only files of an earlier format need."""
