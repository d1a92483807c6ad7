"""Latent structures: classes, their transitions over waves, attribute profiles, and continuous traits."""
