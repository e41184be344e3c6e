"""The kinds of error, by what the caller should do about them. Messages are written for users."""


class RagentaError(Exception):
    """Shown as its message, with no traceback."""


class InputError(RagentaError):
    """Input or settings were refused before any work. Exit status 2."""


class QuestionError(RagentaError):
    """This question cannot be answered: record the cause and go on with the others."""


class PromptTooLongError(QuestionError):
    """The prompt and its reply do not fit the model. `fits` is the share that would, if known."""

    def __init__(self, message: str, fits: float | None = None) -> None:
        super().__init__(message)
        self.fits = fits


class TransientError(RagentaError):
    """May pass by itself: retry with backoff, a bounded number of times."""


class FatalError(RagentaError):
    """No question can succeed: stop at once, resumable, and say why. Exit status 1."""
