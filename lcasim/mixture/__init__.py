"""A mixture, put together from families and latent structures: its parameters, its likelihood and its samples."""
