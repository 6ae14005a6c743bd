"""Make a deployed classifier fair without retraining it."""

__version__ = "0.1.0"
