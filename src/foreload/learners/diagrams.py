"""A fitted model's network and the course of its evolution, as frames to plot."""

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from foreload.learners.inductive import InductiveModel


def network_diagram(model: InductiveModel, member: int = 0, output: int = 0) -> pd.DataFrame:
    """One row a node: `label`, `kind` ("input" or a unit type), `layer`, and its `inputs` (rows).

    A unit's layer is one more than its deepest input's, and its label is that in the member's
    equations. The last row is the output. `output` counts a classifier's models.
    """
    check_is_fitted(model)
    graph, names = model.ensemble_.graphs[member][output], model.input_names_
    prefix = f"u{output + 1}_" if len(model.ensemble_.graphs[member]) > 1 else "u"
    nodes: list[tuple[str, str, int, tuple[int, ...]]] = [
        (names[column], "input", 0, ()) for column in graph.columns
    ]
    for number, unit in enumerate(graph.units, start=1):
        layer = 1 + max((nodes[source][2] for source in unit.inputs), default=0)
        nodes.append((f"{prefix}{number}", unit.form.name, layer, unit.inputs))
    return pd.DataFrame(nodes, columns=["label", "kind", "layer", "inputs"])


def diversity_history(model: InductiveModel) -> pd.DataFrame:
    """Each population's `diversity` (1 at first) and best `criterion`, generation by generation.

    Rows are keyed by `member`, `output`, `layer` and `generation`. The last layer may be one that
    was discarded. MIA and COMBI evolve nothing, and give no rows.
    """
    check_is_fitted(model)
    keys = ["member", "output", "layer", "generation"]
    history = pd.DataFrame(model.history_.reshape(-1, 6), columns=[*keys, "diversity", "criterion"])
    return history.astype(dict.fromkeys(keys, int))
