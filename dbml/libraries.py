"""Training libraries are imported only when needed, so that a broken one stops nothing else."""

from importlib import import_module

from dbml.errors import DbmlError


class LibraryError(DbmlError):
    """A library cannot be imported."""


def require_library(library: str, user: str) -> None:
    try:
        import_module(library)
    # One that does not suit its neighbours' versions may raise anything.
    except Exception as error:
        extra = "[deep]" if library == "torch" else ""
        name = library.partition(".")[0].replace("sklearn", "scikit-learn")
        raise LibraryError(
            f"{user} needs {name}, which cannot be imported ({error}). "
            f'In the dbml folder, run: pip install -c constraints.txt ".{extra}"'
        ) from error
