"""Documents of earlier format versions, restated in the current one."""

from typing import Any

from functree.checks.combine import check_combine
from functree.combine import Votes
from functree.errors import FunctreeError, require

VERSION = 2


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """The document in the current version. What is wrong in it is left for the reader to name."""
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise FunctreeError(
            f"format version {version} is newer than version {VERSION}, which this functree "
            "reads: upgrade functree"
        )
    require(type(version) is int and version >= 1, "version", f"from 1 to {VERSION}", version)
    return _from_version_1(document) if version == 1 else document


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """There the number of trees said how they combine, and every model had a resolution."""
    fields = dict(document)
    if "resolution" not in fields:
        raise FunctreeError("the model has no field 'resolution'")
    for name in fields.keys() & {"combine", "decision"}:
        raise FunctreeError(f"a model of version 1 has the unknown field {name!r}")
    check_combine(votes := Votes(fields.pop("resolution")), classes=2, trees=1)
    match fields:
        case {"trees": [_]}:
            combine: dict[str, Any] = {"kind": "single"}
        case {"schema": {"classes": []}}:
            combine = {"kind": "mean"}
        case _:
            combine = {"kind": "votes", "resolution": votes.resolution}
    if isinstance(fields.get("validation"), dict):
        fields["validation"] = fields["validation"] | {"baseline": None, "recall": []}
    return fields | {"version": 2, "combine": combine, "decision": None}
