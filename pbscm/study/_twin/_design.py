"""The keys of a twin SVM study file."""

from typing import Annotated, Any, Literal

from pydantic import Field

from pbscm.data import Scale
from pbscm.study._data import DataKeys
from pbscm.study._kind import Design, Keys, Several
from pbscm.study._twin._published import Column

Name = Literal["GranularBallTwinSVC", "TwinSVC", "LinearSVC", "SVC"]


class TwinDataKeys(DataKeys):
    """`rows` draws a sample of that size for each split, and `repeats` caps the study's."""

    rows: int | None = Field(default=None, ge=10, strict=True)
    repeats: int | None = Field(default=None, ge=1, strict=True)


class TwinMethodKeys(Keys):
    name: str = Field(min_length=1)
    estimator: Name
    options: dict[str, Any] = Field(default={})
    grid: dict[str, Several[Any]] = Field(default={})
    max_rows: int | None = Field(default=None, ge=1)
    published: Column | None = None


class TwinDesign(Design):
    data: Several[TwinDataKeys]
    methods: Several[TwinMethodKeys]
    repeats: int = Field(default=1, ge=1)
    test_share: float = Field(default=0.2, gt=0, lt=1)
    folds: int = Field(default=5, ge=2)
    scale: Scale = "standard"
    noise: Several[Annotated[float, Field(ge=0, le=1)]] = Field(default=[0.0])
    baseline: str | None = None
