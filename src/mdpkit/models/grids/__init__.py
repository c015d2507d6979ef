"""Grid worlds, and where states lie on a grid."""
