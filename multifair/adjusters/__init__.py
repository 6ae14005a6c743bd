"""Estimators that fit a policy to the outputs of a black box."""
