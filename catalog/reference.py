"""Prints docs/datasets.md from the declarations: `python -m catalog.reference`."""

from catalog.dataset import dataset_names, load_dataset
from lakehouse.schema import DatasetSpec

HEAD = """# Datasets

Generated from `catalog/datasets/` by `python -m catalog.reference`. Every dataset also has the
coordinates that [Querying a lake](queries.md) describes.
"""


def reference_page() -> str:
    # The tape pipeline's datasets come first.
    specs = sorted(map(load_dataset, dataset_names()), key=lambda spec: spec.row != "profile")
    return "\n".join([HEAD, *map(_section, specs)])


def _section(spec: DatasetSpec) -> str:
    lines = [f"## {spec.name}", "", spec.description, ""]
    lines += ["| Variable | Dimensions | Type | Units | Meaning |", "|---|---|---|---|---|"]
    for name, variable in spec.variables.items():
        meaning = variable.description.replace("|", "\\|")
        if variable.product:
            meaning += f" (read as the product of {' and '.join(variable.product)})"
        cells = [f"`{name}`", ", ".join(variable.dims), variable.dtype, variable.units, meaning]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(reference_page(), end="")
