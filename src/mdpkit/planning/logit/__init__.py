"""The soft maximum: choices with logit noise, or rewards with a bonus for entropy."""
