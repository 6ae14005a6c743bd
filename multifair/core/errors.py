"""The errors and warnings that multifair raises."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message names the cause and the way out."""


class InfeasibleError(InputError):
    """No policy reaches ``min_rate``."""


class PolicyFileError(InputError):
    """A policy file is cut short, invalid, or from a later release."""


class SolverError(RuntimeError):
    """The solver stopped short of an optimum, or its answer broke the constraint."""


class FairnessWarning(UserWarning):
    """The result is right, but may not be what you hoped for."""


class CollapseWarning(FairnessWarning):
    """The cheapest fair policy drops a class or ignores the model."""


class ThinDataWarning(FairnessWarning):
    """Some group and class has too few rows for what was asked."""
