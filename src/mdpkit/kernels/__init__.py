"""Plain Python loops over flat arrays, which the engine runs interpreted or compiled.

A kernel allocates nothing, calls no NumPy function and fills the arrays that it is given. Its sums start from `0`,
never `0.0`, so that it also runs on fractions. One that takes `first, last` first can be split over threads.
"""
