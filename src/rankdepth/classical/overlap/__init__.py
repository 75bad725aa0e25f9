"""How many items the tops of two lists share. It needs no model."""
