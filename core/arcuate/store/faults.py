"""Say what went wrong without repeating a patient's values, which an exception's message may hold."""

import logging
import traceback


def _without_message(record: logging.LogRecord) -> bool:
    if record.exc_info and (error := record.exc_info[1]):
        place = "".join(traceback.format_tb(error.__traceback__))
        record.msg, record.args, record.exc_info = "%s at\n%s", (type(error).__name__, place), None
    return True


def keep_values_out_of(name: str) -> logging.Logger:
    """That logger, from now on giving each exception's kind and place only."""
    (logger := logging.getLogger(name)).addFilter(_without_message)
    return logger


def describe(error: BaseException) -> str:
    """Log where it arose, and give the words for the user."""
    unchanged = "Your cohort and models are unchanged."
    if isinstance(error, MemoryError):
        return f"The computer ran out of memory. {unchanged} Try fewer rows, inputs or repeats."
    keep_values_out_of("arcuate").error("", exc_info=error)
    return (
        f"The work stopped on an unexpected fault ({type(error).__name__}), whose place the terminal gives. {unchanged}"
    )
