"""What all figures draw with."""
