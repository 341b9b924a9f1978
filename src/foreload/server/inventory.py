"""Adding, copying, renaming and deleting models. What is deleted or replaced can be restored."""

from abc import ABC, abstractmethod
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from foreload.errors import ConflictError
from foreload.wording import quoted


class Deleted(BaseModel):
    id: int
    name: str
    deleted: datetime = Field(description="When it was deleted, or replaced.")


class Inventory(ABC):
    """Each change is made in one step, between the writes of others.

    So a reading that was acknowledged goes with its model, and a later one is refused. Where
    `overwrite` replaces a model, that one is deleted as by `delete`.
    """

    @abstractmethod
    def add(self, out: Path, name: str, overwrite: bool) -> None:
        """Take the model that a job has written into the folder `out`."""

    @abstractmethod
    def copy(self, name: str, to: str) -> None: ...

    @abstractmethod
    def rename(self, name: str, to: str) -> None: ...

    @abstractmethod
    def delete(self, name: str) -> Deleted: ...

    @abstractmethod
    def deleted(self) -> list[Deleted]:
        """Newest first."""

    @abstractmethod
    def restore(self, number: int, name: str, overwrite: bool) -> None: ...

    @abstractmethod
    def purge(self, number: int) -> None:
        """Remove a deleted model for good."""


def name_taken(name: str) -> ConflictError:
    return ConflictError(
        f"There is already a model named {quoted(name)}. Choose another name.", code="model-exists"
    )


def gone() -> ConflictError:
    return ConflictError("Someone else has just moved or removed that model.", code="no-model")
