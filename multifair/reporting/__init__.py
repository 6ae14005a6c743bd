"""Plots, and the report for the person who signs off."""
