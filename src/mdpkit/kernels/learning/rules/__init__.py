"""The learning rules, one a file. Each is given one transition at a time, and runs on fractions too."""
