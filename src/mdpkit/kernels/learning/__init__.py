"""The parts of the learning loop: worlds, features, values, exploration and rules.

Each part is a `NamedTuple` of arrays with methods. The engine compiles the loop anew for each combination of classes,
with the methods inlined, so a part costs nothing where it is not used.
"""
