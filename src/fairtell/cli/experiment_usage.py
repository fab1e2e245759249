"""The --help of the commands that take run folders."""

COMPARE = "usage: fairtell compare RUN [RUN ...]"
SURVEY = "usage: fairtell survey RUN [RUN ...]"
