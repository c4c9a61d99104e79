"""Turns a dataset's name and selectors into references to the partitions that answer them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from lakehouse import contents
from lakehouse.errors import DamageError, InputError
from lakehouse.reading.references import BlockRef, Origin
from lakehouse.schema import DatasetSpec
from lakehouse.stages import Choice
from lakehouse.storage.records import State
from lakehouse.storage.stores import Store
from lakehouse.wording import listed

Selector = str | Iterable[str] | None


@dataclass(frozen=True)
class Selection:
    origin: Origin
    root: str
    choices: Mapping[str, str]
    refs: Mapping[str, BlockRef]
    """By shard, in the order of ingest. Some may have no rows."""


def select(
    store: Store, state: State, dataset: str, selectors: Mapping[str, Selector]
) -> Selection:
    root = root_of(state, dataset)
    variant, choices = chosen_variant(state, dataset, selectors)
    names = (f", {kind} {contents.choice_name(state, kind, key)}" for kind, key in choices.items())
    described = dataset + "".join(names)
    if variant is None:
        raise InputError(f"{described}: not computed. Run `tapelake run` with these choices.")

    kinds = {key.partition("/")[0] for key in state["choices"]}
    wanted = matching_sources(state, root, {k: v for k, v in selectors.items() if k not in kinds})
    origin = origin_of(store, state, variant)
    partitions = contents.partitions(state, variant)
    refs, behind = {}, []
    for key, shard in contents.shards(state, root).items():
        left_out = frozenset(shard["hidden"])
        if wanted is not None:
            sources = {run[0] for run in shard["rows"]}
            left_out |= sources - wanted
            if left_out >= sources:
                continue
        if (partition := partitions.get(key)) is None:
            behind.append(shard["batch"])
        elif partition.get("damaged") and partition["group"]:
            where = f"{store.location}/{partition['group']['path']}"
            raise DamageError(f"{where}: found damaged. `tapelake run` rebuilds it.")
        else:
            refs[key] = BlockRef(origin, shard, partition, left_out)
    if behind:
        raise InputError(
            f"{described}: not yet computed for batch {listed(behind)}. Run `tapelake run`, or "
            "select other batches."
        )
    return Selection(origin, root, choices, refs)


def chosen_variant(
    state: State, dataset: str, selectors: Mapping[str, Selector]
) -> tuple[str | None, dict[str, str]]:
    """The variant to read, if it was ever run, and the key of each choice behind it."""
    kinds = state["datasets"][dataset]["choices"]
    choices = {kind: choice_key(state, kind, selectors.get(kind)) for kind in kinds}
    return state["views"].get(contents.view_key(dataset, choices)), choices


def origin_of(store: Store, state: State, variant: str) -> Origin:
    entry = state["variants"][variant]
    return Origin(store, variant, DatasetSpec.from_json(entry["spec"]), entry["shared"])


def root_of(state: State, dataset: str | None) -> str:
    """The dataset that this one derives from. None means "scans", or else the only root."""
    if dataset is None:
        roots = contents.roots(state)
        if not roots:
            raise InputError("The lake is empty. `tapelake ingest` adds to it.")
        if "scans" not in roots and len(roots) > 1:
            raise InputError(f"The lake holds {', '.join(roots)}. Name one with --dataset.")
        return "scans" if "scans" in roots else roots[0]
    if dataset not in state["datasets"]:
        held = f"It has {', '.join(state['datasets'])}" if state["datasets"] else "It is empty"
        raise InputError(
            f"The lake has no dataset {dataset!r}. {held}; `tapelake ingest` and `run` add more."
        )
    return state["datasets"][dataset]["root"]


def choice_key(state: State, kind: str, name: Any) -> str:
    """A plain name means its latest definition, `name@digest` an exact one, None the default."""
    if name is None:
        return state["settings"][f"default/{kind}"]
    if not isinstance(name, str):
        raise InputError(f"Select one {kind} at a time, by its name.")
    if f"{kind}/{name}" in state["choices"]:
        return name
    if key := state["settings"].get(f"latest/{kind}/{name}"):
        return key
    known = [entry["name"] for key, entry in state["choices"].items() if key.startswith(f"{kind}/")]
    raise InputError(
        f"The lake has no results for the {kind} {name!r}, only for {listed(known)}. "
        f"Run `tapelake run --{kind}` with it."
    )


def find_choice(state: State, kind: str, name: str | None) -> Choice | None:
    try:
        return Choice(
            kind, **state["choices"][f"{kind}/{choice_key(state, kind, name)}"], recorded=True
        )
    except (KeyError, InputError):
        return None


def source_fields(
    state: State, root: str, only: Collection[str] | None = None
) -> dict[str, list[str]]:
    """The id, file, batch and each label of all sources, as columns."""
    spec, sources = state["variants"][root]["spec"], state[f"sources/{root}"]
    entries = sources.values()
    labels = {*spec["labels"], *(name for entry in entries for name in entry["labels"])}
    if only is not None:
        entries = [sources[key] for key in only]  # type: ignore[assignment]
    return {
        spec["source"]: list(sources if only is None else only),
        "file": [entry["name"] for entry in entries],
        "batch": [entry["batch"] for entry in entries],
    } | {name: [entry["labels"].get(name, "") for entry in entries] for name in sorted(labels)}


def matching_sources(state: State, root: str, selectors: Mapping[str, Selector]) -> set[str] | None:
    """The ids of the sources that meet every selector, or None if there are no selectors."""
    given = {name: value for name, value in selectors.items() if value is not None}
    if not given:
        return None
    fields, ids = source_fields(state, root), list(state[f"sources/{root}"])
    matching = set(ids)
    for name, value in given.items():
        if name not in fields:
            raise InputError(f"Cannot select by {name!r}, only by {', '.join(fields)}.")
        many = isinstance(value, Iterable) and not isinstance(value, str)
        wanted = {str(one) for one in (value if many else [value])}
        if unknown := wanted.difference(fields[name]):
            raise InputError(
                f"The lake has no {name} {listed(sorted(unknown))}. It has {listed(fields[name])}."
            )
        matching &= {key for key, field in zip(ids, fields[name], strict=True) if field in wanted}
    return matching


def rows_set_aside(state: State, selection: Selection) -> dict[str, str]:
    """The reason for each row that this dataset lacks, whichever stage set it aside."""
    reasons: dict[str, str] = {}
    variant: str | None = selection.origin.variant
    while variant:
        partitions = contents.partitions(state, variant)
        for key, ref in selection.refs.items():
            reasons |= contents.reasons(partitions[key], ref.left_out)
        variant = state["variants"][variant].get("input")
    return reasons
