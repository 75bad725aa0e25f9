"""The fade: a head that gives way to a background by degrees."""
