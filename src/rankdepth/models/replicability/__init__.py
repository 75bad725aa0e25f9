"""Which items replicate: a latent-class model, seen only through ranks."""
