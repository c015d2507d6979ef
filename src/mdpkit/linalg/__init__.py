"""One policy's equations, x = constants + discount * P x: by sweeps, BiCGSTAB, ILU, dense algebra or fractions."""
