"""The learning rules, one a file. Each is a function of one transition, and runs on fractions too."""
