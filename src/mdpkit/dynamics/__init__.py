"""Models that are given by their rules (`MDP.from_dynamics`), and solved without being written out."""
