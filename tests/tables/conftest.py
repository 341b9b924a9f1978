import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def buildings():
    """Make a table whose use is 2·area − 3·temperature + 40 for shops, with noise that grows."""

    def make(rows=200, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "area": rng.uniform(50, 150, rows).round(1),
                "temperature": rng.uniform(-5, 25, rows).round(1),
                "kind": rng.choice(["home", "office", "shop"], rows),
                "noise": rng.normal(size=rows),
            }
        )
        use = 2 * frame.area - 3 * frame.temperature + 40 * (frame.kind == "shop")
        return frame.assign(use=use + rng.normal(0, (frame.area - 40) / 10))

    return make
