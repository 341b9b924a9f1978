import pandas as pd

from foreload import tables
from foreload.report.table_responses import response_section, typical_features


def test_curves_pass_through_a_real_category_although_none_has_half_the_rows():
    frame = pd.DataFrame({"kind": list("abcbb" + "acacb") * 3, "area": range(100, 130)})
    frame["use"] = frame.area * 1.5 + 20 * (frame.kind == "b")
    fitted = tables.learn(frame, "use", effort="fast", models="combi").fitted
    assert typical_features(fitted) == {"kind is a": 0, "kind is b": 1, "kind is c": 0, "area": 114}
    assert "Through a row where kind is " in response_section(fitted)
