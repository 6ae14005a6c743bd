"""Counts, constraints, the program and the policy: what everything else is built on."""
